from enginediag.workflow.job import job
from enginediag.workflow.cache import OnDemand
from enginediag.workflow.cache import StoredTake
from enginediag.evaluate.survey import Survey
from enginediag.evaluate.fitting import Fit
from enginediag.evaluate.noise import noisy_probabilities
import numpy as np

with job(snakemake) as output:
    member = snakemake.params.member
    folds = Survey.load(snakemake.input.survey).folds(member.features, member.config)
    fit, takes = Fit.load(snakemake.input.fit), OnDemand(StoredTake.load, snakemake.params.takes)
    np.save(output, noisy_probabilities(member, folds, snakemake.wildcards.fold, fit, takes))

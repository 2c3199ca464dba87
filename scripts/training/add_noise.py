import numpy as np

from enginediag.evaluate.fitting import Fit
from enginediag.evaluate.noise import noisy_probabilities
from enginediag.evaluate.survey import Survey
from enginediag.workflow.cache import OnDemand, StoredTake
from enginediag.workflow.job import job

with job(snakemake) as output:
    member = snakemake.params.member
    folds = Survey.load(snakemake.input.survey).folds(member.features, member.config)
    fit, takes = Fit.load(snakemake.input.fit), OnDemand(StoredTake.load, snakemake.params.takes)
    np.save(output, noisy_probabilities(member, folds, snakemake.wildcards.fold, fit, takes))

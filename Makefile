PYTHON ?= python3
CORES ?= all
BIN := .venv/bin

.PHONY: demo test lint test-slurm bench pins

demo: .venv/runtime
	$(BIN)/enginediag run . --cores $(CORES)

test: lint
	$(BIN)/pytest -q --numprocesses 2 --dist loadfile

lint: .venv/test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PATH="$(CURDIR)/$(BIN):$$PATH" snakefmt --check Snakefile rules
	$(BIN)/snakemake --lint

test-slurm: .venv/test
	$(BIN)/pytest -q tests/slurm_check.py

bench: .venv/bench
	$(BIN)/python benchmarks/run_all.py $(DATA)

.venv/runtime: envs/requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-deps --requirement $<
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@

.venv/test .venv/bench: .venv/%: envs/requirements-%.txt .venv/runtime
	$(BIN)/python -m pip install --quiet --no-deps --requirement $<
	touch $@

# Needs uv.
PIN := uv pip compile pyproject.toml --extra dewesoft --quiet --universal --python-version 3.11 --no-header --no-annotate
pins:
	$(PIN) --output-file envs/requirements.txt
	for extra in test bench; do \
		$(PIN) --extra $$extra --constraint envs/requirements.txt \
			| grep --invert-match --line-regexp --fixed-strings --file envs/requirements.txt \
			> envs/requirements-$$extra.txt; \
	done
	$(MAKE) envs/jobs.yaml

# Snakemake copies a rule's environment file away from its neighbours, so the pins must stand in it.
envs/jobs.yaml: envs/requirements.txt
	{ echo "# For \`--sdm conda\`. Written by \`make pins\`."; \
		sed -n '/^channels:/,/- pip:$$/p' envs/environment.yaml; sed 's/.*/      - "&"/' $<; } > $@

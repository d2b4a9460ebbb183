PYTHON ?= python3
# Flags for gauss run, such as ARGS="--set splits=2".
ARGS ?=
BIN := .venv/bin

.DEFAULT_GOAL := help
.PHONY: help reproduce reference camera iris vanhateren bsds300 uci bristol test lint prior docs bench soak clean

# Only α μ and α λ matter, so μ stays 1.
IRIS_SWEEP := --sweep elastic.alpha=0.0001,0.0003,0.001,0.003,0.01,0.03,0.1,0.3,1 --sweep elastic.lam=0,1,10

CAMERA_SWEEP := --sweep images.blur=0,0.5,0.75,1 --sweep images.noise=0,0.01,0.02 \
	--set splits=1 --set 'models=[HAD, ICA, cHAD, cICA]' --set 'sweep.p=[]'

# Download a data set only if its folder is missing or empty.
fetch = @[ -n "$$(ls -A data/$(1) 2>/dev/null)" ] || $(BIN)/gauss fetch $(1)

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z0-9]+:.*## / {printf "make %-12s%s\n", $$1, $$2}' Makefile

reproduce: .venv/.core ## Run both papers' experiments; needs no download of data
	$(BIN)/gauss run photos $(ARGS)
	$(BIN)/gauss run elastic $(ARGS)
	$(if $(ARGS),,@$(BIN)/python results/compare.py)

reference: .venv/.core ## Run both experiments, and rewrite results/reference from them
	$(BIN)/gauss run photos
	$(BIN)/gauss run elastic
	$(BIN)/python results/update_reference.py

camera: .venv/.core ## Sweep blur and noise, to see how the first paper's Table 1 depends on them
	$(call fetch,vanhateren)
	$(BIN)/gauss run photos $(CAMERA_SWEEP) --out results/camera-photos $(ARGS)
	$(BIN)/gauss run vanhateren $(CAMERA_SWEEP) --out results/camera-vanhateren $(ARGS)
	@$(BIN)/python results/camera.py

iris: .venv/.core ## Sweep the second paper's unstated constants on iris
	$(BIN)/gauss run iris $(IRIS_SWEEP) --out results/iris-paper
	$(BIN)/gauss run iris $(IRIS_SWEEP) --out results/iris-random --set holdout=random --set splits=10
	@$(BIN)/python results/iris.py

vanhateren: .venv/.core ## Run the first paper on van Hateren's scenes
	$(call fetch,vanhateren)
	$(BIN)/gauss run vanhateren $(ARGS)

bsds300: .venv/.core ## Run the literature's benchmark for densities of patches
	$(call fetch,bsds300)
	$(BIN)/gauss run bsds300 $(ARGS)

uci: .venv/.core ## Compare coupling with an SVM and gradient boosting on sixteen tables
	$(call fetch,uci)
	$(BIN)/gauss run uci $(ARGS)

bristol: .venv/.core ## Run the first paper on its own scenes, in data/brelstaff/
	$(BIN)/gauss run bristol $(ARGS)

test: .venv/.dev ## Run the tests; GAUSS_TEST_DATA adds those on third-party files
	$(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist loadgroup

lint: .venv/.dev ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

prior: .venv/.core ## Fit the prior that denoise and fill use without a model
	$(BIN)/python scripts/fit_builtin_prior.py

docs: .venv/.core ## Write docs/reference.md from the commands and the config schema
	$(BIN)/python docs/generate_reference.py > docs/reference.md

bench: .venv/.bench .venv/.arf .venv/.bmi ## Time gauss against its peers; ARGS="ica run" picks benchmarks
	$(BIN)/python -m benchmarks $(ARGS)

soak: .venv/.dev ## Kill and corrupt runs at seeded moments, and run commands on mutated files
	$(BIN)/python -m benchmarks.soak $(ARGS)
	$(BIN)/python -m benchmarks.fuzz $(ARGS)

clean: ## Remove the environment and caches; data and results stay
	rm -rf .venv dist .*_cache .hypothesis
	find gauss_cli tests benchmarks -name __pycache__ -prune -exec rm -rf {} +

.venv/.core: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("gauss needs Python 3.11 or later. Try: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	@touch $@

# arfpy needs older libraries than gauss does.
.venv/.arf: .venv/.core
	$(PYTHON) -m venv .venv/arf
	.venv/arf/bin/pip install --quiet arfpy 'numpy<2' 'pandas<2.2'
	@touch $@

# So does benchmark-mi.
.venv/.bmi: .venv/.core
	$(PYTHON) -m venv .venv/bmi
	.venv/bmi/bin/pip install --quiet benchmark-mi jax==0.4.13 jaxlib==0.4.13 'numpy<2' 'scipy<1.12' \
		'ml_dtypes<0.4' 'jaxtyping<0.2.25' chex==0.1.7 optax==0.1.7
	@touch $@

.venv/.dev .venv/.bench: .venv/.%: .venv/.core
	$(BIN)/pip install --quiet --editable '.[$*]'
	@touch $@

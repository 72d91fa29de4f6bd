# Needs only Python and make. Whatever else is needed goes into .venv and .tools.

UV := $(or $(shell command -v uv),.tools/uv/bin/uv)
# The versions that pyproject.toml allows. If none of them is here, uv fetches one.
export UV_PYTHON ?= >=3.11,<3.15
RUN := $(UV) run --frozen
DEV := $(RUN) --group dev
DEMO := --db .tools/demo.db --user ines

.PHONY: demo test lint

demo: $(UV)
	@mkdir -p .tools && rm -f .tools/demo.db*
	$(RUN) wellkept import examples/history.jsonl $(DEMO)
	@echo
	$(RUN) wellkept context "Suggest somewhere for dinner on Dad's birthday" --tokens 200 $(DEMO)
	@echo
	$(RUN) wellkept context "Write an email to Priyanka about the launch" --tokens 120 $(DEMO)
	@echo
	$(RUN) wellkept context "When should we set off for the airport?" --tokens 120 $(DEMO)
	@echo
	$(RUN) wellkept recall "BK-7731" -k 1 $(DEMO)

test: $(UV)
	$(DEV) pytest -n auto --dist worksteal $(ARGS)

lint: $(UV)
	$(UV) lock --check
	$(DEV) ruff check
	$(DEV) ruff format --check
	$(DEV) mypy
	$(DEV) lint-imports

.tools/uv/bin/uv:
	python3 -m venv .tools/uv && .tools/uv/bin/pip install --quiet uv \
		|| python3 -m pip install --quiet --upgrade --target .tools/uv uv

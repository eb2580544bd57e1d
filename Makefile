# Needs Python 3.11 or later and Rust. Everything else is installed in .venv.
PYTHON ?= python3
BIN := .venv/bin
RUST := Cargo.toml Cargo.lock $(shell find rust -name '*.rs' -o -name Cargo.toml)
# On Python 3.11 anndata holds pandas back, so it is left to check-minimum, and the newest pandas is tested here.
EXTRAS := excel,html,networkx,parquet,plot,survey,test,lint,docs
DEVELOP := env -u CONDA_PREFIX VIRTUAL_ENV="$(CURDIR)/.venv" $(BIN)/maturin develop --release --locked

.PHONY: demo test lint docs bench pictures licenses check-minimum check-wheel clean

demo: .venv/built
	$(BIN)/python examples/demo.py

test: .venv/built .venv/tools
	cargo test --locked -p ancestral-core
	$(BIN)/python -m pytest -q

lint: .venv/built .venv/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	cargo fmt --all --check
	PYO3_PYTHON="$(CURDIR)/$(BIN)/python" cargo clippy --locked --workspace --all-targets -- -D warnings
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/python .ci/check_stubs.py
	$(BIN)/python .ci/crate_licenses.py --check

docs: .venv/built .venv/tools
	rm -rf site docs/reference
	$(BIN)/python -m sphinx --quiet --fail-on-warning docs site

bench: .venv/built .venv/tools
	$(BIN)/python benches/run.py

pictures: .venv/built .venv/tools
	$(BIN)/python examples/pictures.py docs/images

licenses:
	$(PYTHON) .ci/crate_licenses.py

check-minimum: .venv/built .venv/tools
	.ci/check-minimum

check-wheel: $(BIN)/maturin
	PYTHON="$(PYTHON)" .ci/check-wheel

clean:
	rm -rf .venv target dist site docs/reference python/ancestral/_core.*.so

$(BIN)/maturin:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q "maturin>=1.9.4,<2"

.venv/built: pyproject.toml $(RUST) | $(BIN)/maturin
	$(DEVELOP)
	touch $@

.venv/tools: pyproject.toml | .venv/built
	$(DEVELOP) --extras $(EXTRAS)
	touch $@

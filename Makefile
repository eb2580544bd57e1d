# Needs Python 3.11 or later and Rust. Everything else is installed in .venv.
PYTHON ?= python3
BIN := .venv/bin
RUST := Cargo.toml Cargo.lock $(shell find rust -name '*.rs' -o -name Cargo.toml)
DEVELOP := env -u CONDA_PREFIX VIRTUAL_ENV="$(CURDIR)/.venv" $(BIN)/maturin develop --release --locked

.PHONY: demo test lint bench pictures check-wheel clean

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
	$(BIN)/python .ci/check_stubs.py

bench: .venv/built .venv/tools
	$(BIN)/python benches/run.py

pictures: .venv/built .venv/tools
	$(BIN)/python examples/pictures.py docs/images

check-wheel: $(BIN)/maturin
	PYTHON="$(PYTHON)" .ci/check-wheel

clean:
	rm -rf .venv target dist python/ancestral/_core.*.so

$(BIN)/maturin:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q "maturin>=1.9.4,<2"

.venv/built: pyproject.toml $(RUST) | $(BIN)/maturin
	$(DEVELOP)
	touch $@

.venv/tools: pyproject.toml | .venv/built
	$(DEVELOP) --extras all,test,lint
	touch $@

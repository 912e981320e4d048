# Each target first installs what it lacks, on Debian or Ubuntu. Plain CMake works without this file.
#
#   make          build build/aotc and the runtime
#   make demo     compile models/digits and classify a sample
#   make test     run the tests
#   make asan     run them under AddressSanitizer and UBSan
#   make tsan     run them under ThreadSanitizer
#   make soak     run them twenty times, with every processor busy
#   make lint     check formatting and layers, and run clang-tidy, ruff, mypy and ShellCheck
#   make format   reformat the sources, and regenerate the pages of operators
#   make wheel    build the Python package with the command, as a manylinux wheel in dist/
#   make packages   build the .deb, the tarball, a FetchContent project and the wheel, and try each
#   make bench    time aotc beside other runtimes; BENCH='--help' lists the choices
#   make gpu-archive    pack the command that checks and times aotc on a machine with a GPU
#   make gpu-rehearsal  try that command on the simulated GPU, in a new Debian root
#   make fuzz     fuzz each parser for ten minutes; see docs/contributing/testing.md
#   make soak-serve     load the server with 200,000 requests and 50 reloads
#   make forecasters    export GluonTS's forecasters, and compare their quantiles with MXNet's
#   make gpt2     export DistilGPT2, and generate text with it beside ONNX Runtime
#   make differential   compare every operator with MXNet; see docs/contributing/testing.md
#   make differential-onnx  the same with ONNX Runtime
#   make open-graphs    compare over 5,000 random open plans with the interpreter

BUILD ?= build
AOTC_DEPS ?= .deps
JOBS ?= $(shell nproc)
RUNS ?= 20

export AOTC_DEPS
export CMAKE_GENERATOR ?= Ninja

deps := $(abspath $(AOTC_DEPS))
venv := $(deps)/venv/bin
configure := cmake -S . --log-level=WARNING -DAOTC_DEPS='$(deps)' -DAOTC_PYTHON='$(venv)/python'
ctest := ctest --parallel $(JOBS) --output-on-failure --no-tests=error
files = git ls-files --cached --others --exclude-standard

.PHONY: all configure demo test asan tsan soak lint format wheel packages bench fuzz \
        differential differential-onnx soak-serve open-graphs forecasters gpt2 gpu-archive \
        gpu-rehearsal clean
.NOTPARALLEL:

all: configure
	cmake --build $(BUILD) --parallel $(JOBS) --target aotc aotc_runtime_shared classify_digit

configure:
	scripts/setup.sh build
	$(configure) -B $(BUILD)

demo: all
	$(BUILD)/aotc models/digits/model.json -o $(BUILD)/digits.plan
	$(BUILD)/classify_digit $(BUILD)/digits.plan models/digits/seven.pgm

# This and lint configure after their set-up, so that CMake finds what that has installed.
test:
	scripts/setup.sh test
	$(configure) -B $(BUILD) $(SETTINGS)
	cmake --build $(BUILD) --parallel $(JOBS)
	$(ctest) --test-dir $(BUILD) $(CTEST)
	@sed -n -E 's/^(SKIPPED \[[0-9]+\]|\[  SKIPPED \]) ([^0-9])/skipped: \2/p' \
		$(BUILD)/Testing/Temporary/LastTest.log | sort -u

asan:
	$(MAKE) test BUILD=$(BUILD)-asan SETTINGS=-DAOTC_SANITIZE=address,undefined

tsan:
	$(MAKE) test BUILD=$(BUILD)-tsan SETTINGS=-DAOTC_SANITIZE=thread

# Twice as many tests at once as there are processors, so that each is preempted throughout.
soak:
	for run in $$(seq $(RUNS)); do $(MAKE) test JOBS=$$((2 * $(JOBS))) || exit; done

# examples/embed includes files that exist only once a model has been emitted.
lint:
	scripts/setup.sh lint
	$(configure) -B $(BUILD)
	$(files) '*.[ch]' '*.cpp' '*.cuh' | xargs clang-format-14 --dry-run -Werror
	$(files) '*.c' '*.cpp' ':!examples/embed' \
		| xargs -n 8 -P $(JOBS) clang-tidy-14 -p $(BUILD) --quiet
	'$(venv)/python' scripts/check_layers.py
	'$(venv)/ruff' check
	'$(venv)/ruff' format --check
	'$(venv)/mypy'
	shellcheck scripts/*.sh .ci/run

format: all
	scripts/setup.sh lint
	$(files) '*.[ch]' '*.cpp' '*.cuh' | xargs clang-format-14 -i
	'$(venv)/ruff' format
	$(BUILD)/aotc ops --markdown > docs/users/operators.md
	$(BUILD)/aotc ops --format onnx --markdown > docs/users/onnx-operators.md

wheel:
	scripts/setup.sh wheel
	scripts/build-wheel.sh

# With one name for the compiler, ccache serves pip's builds from CMake's.
packages:
	scripts/setup.sh deb wheel mxnet
	CC=cc '$(venv)/python' -m pytest -q tests/packages/cmake_builds.py \
		tests/packages/python_wheel.py

bench: all
	cmake --build $(BUILD) --target fma_peak
	scripts/setup.sh bench
	'$(deps)/bench/bin/python' -m bench --build $(BUILD) $(BENCH)

gpu-archive:
	scripts/setup.sh test
	$(configure) -B $(BUILD)
	cmake --build $(BUILD) --parallel $(JOBS) --target gpu_programs
	'$(venv)/python' tests/gpu/archive.py $(BUILD) $(BUILD)/aotc-gpu.tar.gz

gpu-rehearsal: gpu-archive
	scripts/setup.sh deb
	cmake --build $(BUILD) --parallel $(JOBS) --target simulated_gpu
	AOTC=$(BUILD)/aotc '$(venv)/python' -m pytest -q tests/gpu/bare_root.py

fuzz: all
	scripts/setup.sh fuzz
	$(configure) -B $(BUILD)-fuzz -DCMAKE_C_COMPILER=clang -DAOTC_FUZZER=ON -DAOTC_TESTS=OFF \
		-DAOTC_CUDA=OFF -DAOTC_INSTALL=OFF
	cmake --build $(BUILD)-fuzz --parallel $(JOBS) --target aotc_fuzzer
	'$(venv)/python' -m tests.fuzz.run $(BUILD)/aotc $(BUILD)-fuzz/aotc_fuzzer $(FUZZ)

soak-serve: all
	scripts/setup.sh test
	'$(venv)/python' -m tests.serve.soak $(BUILD)/aotc $(SOAK)

differential: all
	scripts/setup.sh mxnet
	'$(deps)/mxnet/bin/python' tests/differential/run.py $(BUILD)/aotc $(DIFFERENTIAL)

differential-onnx: all
	'$(venv)/python' tests/differential/onnx_operators/compare.py $(BUILD)/aotc $(DIFFERENTIAL)

open-graphs: all
	'$(venv)/python' tests/differential/random_graphs.py $(BUILD)/aotc --open --seeds 0-5399

forecasters: all
	scripts/setup.sh gluonts
	'$(deps)/gluonts/bin/python' models/forecasters/export.py $(BUILD)/forecasters
	'$(deps)/gluonts/bin/python' models/forecasters/compare.py $(BUILD)/aotc $(BUILD)/forecasters/*

gpt2: all
	cmake --build $(BUILD) --target generate_tokens
	scripts/setup.sh gpt2
	'$(deps)/gpt2/bin/python' models/gpt2/export.py $(BUILD)/gpt2
	'$(deps)/gpt2/bin/python' models/gpt2/compare.py $(BUILD) $(BUILD)/gpt2 $(GPT2)

clean:
	rm -rf $(BUILD) $(BUILD)-asan $(BUILD)-fuzz $(BUILD)-tsan build-wheel dist

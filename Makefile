# Each target first installs the Debian packages that it lacks (see scripts/packages.txt).
#
#   make          build build/troupe, and PHP the first time
#   make run      serve the demo
#   make extensions
#                 add igbinary, imagick and Xdebug to that PHP; the tests and the installs do so too
#   make test     run every test; PYTEST="-k name" picks among those that are not unit tests
#   make tsan     run the unit tests of the actors under ThreadSanitizer
#   make soak     mixed load and failures, for SOAK_SECONDS (1800); `make test` does one minute
#   make renewals 1,000 crashes, 100 reloads and 20 upgrades under load; `make test` does a tenth
#   make job-kills
#                 100,000 jobs and 50 kill -9s, on each store; `make test` does 2,000 and 5
#   make sanitize run every test under AddressSanitizer and UBSan, with a second PHP built for it
#   make fuzz     run each fuzzer for FUZZ_SECONDS (120)
#   make lint     check formatting and the order of the folders, and run the linters
#   make format   reformat the sources
#   make docs     regenerate the reference in docs/settings.md
#   make bench    compare with nginx + PHP-FPM and other peers; BENCH="--help" says more
#   make install  install under PREFIX (/usr/local), staged in DESTDIR if that is given
#   make deb      pack a Debian package, into build/
#   make dist     pack an archive that runs from anywhere on Debian 12, into build/
#   make test-install
#                 try those three, and the Containerfile, from a fresh clone, in a new Debian 12;
#                 slow, and needs root. The clone is compiled from nothing, unless BUILD is given
#   make clean    remove the build, but not PHP
#
#   PHP_CONFIG=FILE   use this thread-safe embed build of PHP 8.4, instead of building one
#   PHP_SOURCE=FILE   build PHP from this tarball, instead of Debian's source package
#   BUILD=DIR         build there
#   SANITIZE=LIST     values for -fsanitize
#   JOBS=N            compilers at once; by default, one for each CPU

BUILD ?= build
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
# Debian's pytest is installed for Debian's Python, which need not be the first on the PATH.
PYTHON ?= /usr/bin/python3

export PHP_CONFIG PHP_SOURCE DESTDIR
export TROUPE = $(abspath $(BUILD))/troupe

.PHONY: all configure run extensions test tsan soak renewals job-kills sanitize fuzz lint format docs bench built install deb dist test-install clean
.NOTPARALLEL:

all: configure
	@cmake --build $(BUILD) --parallel $(JOBS) --target troupe

configure:
	@scripts/configure.sh $(BUILD) $(SANITIZE)

run: all
	$(BUILD)/troupe serve --config examples/demo/troupe.yaml

extensions: built
	@scripts/php/extensions.sh $(BUILD)

# Node's own packages of it include npm, and conflict with Debian's.
tests/clients/node_modules: tests/clients/package-lock.json
	@command -v npm >/dev/null || scripts/install-packages.sh npm
	npm ci --prefix tests/clients --ignore-scripts --no-audit --no-fund

test: all extensions tests/clients/node_modules
	@scripts/install-packages.sh test
	@cmake --build $(BUILD) --parallel $(JOBS) --target unit_tests
	$(BUILD)/unit_tests
	$(PYTHON) -m pytest tests $(PYTEST)

tsan:
	@scripts/install-packages.sh build tsan
	@scripts/tsan.sh $(BUILD)-tsan $(JOBS)

soak: all
	@scripts/install-packages.sh test
	SOAK_SECONDS=$(or $(SOAK_SECONDS),1800) $(PYTHON) -m pytest tests/http/test_soak.py -rP --show-capture=stdout

renewals: all
	@scripts/install-packages.sh test
	RENEWALS="1000 100 20" $(PYTHON) -m pytest tests/http/test_renewals.py -s

job-kills: all
	@scripts/install-packages.sh test
	JOB_KILLS="100000 50" $(PYTHON) -m pytest tests/http/test_job_kills.py -rP --show-capture=stdout

# PHP's own allocator would hide its memory from the sanitizer. The tracked one keeps memory_limit.
# What an extension's libraries keep in their globals would seem leaked once it was unloaded.
sanitize:
	PHP_SANITIZE=1 USE_ZEND_ALLOC=0 USE_TRACKED_ALLOC=1 TROUPE_TEST_PATIENCE=120 \
	  ZEND_DONT_UNLOAD_MODULES=1 \
	  UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1 \
	  LSAN_OPTIONS=suppressions=$(CURDIR)/tests/harness/leaks.supp:print_suppressions=0 \
	  $(MAKE) test BUILD=$(BUILD)-sanitize SANITIZE=address,undefined

fuzz:
	@scripts/install-packages.sh fuzz
	@scripts/fuzz.sh $(BUILD)-fuzz $(JOBS) $(or $(FUZZ_SECONDS),120)

lint: configure
	@scripts/install-packages.sh lint
	@scripts/lint.sh check $(BUILD) $(JOBS)

format:
	@scripts/install-packages.sh lint
	@scripts/lint.sh format

docs: all
	{ sed '/^## Reference$$/q' docs/settings.md && $(BUILD)/troupe check --reference; } >$(BUILD)/settings.md
	mv $(BUILD)/settings.md docs/settings.md

bench: all
	@scripts/install-packages.sh bench
	@cmake --build $(BUILD) --target websocket_load
	$(PYTHON) tests/bench/run.py $(BENCH)

# Keeps a build as it was configured. Under sudo, configuring would build a second PHP, for root.
built: $(if $(wildcard $(BUILD)/build.ninja),,configure)
	@cmake --build $(BUILD) --parallel $(JOBS) --target troupe

install: extensions
	@scripts/install-packages.sh install
	@scripts/install.sh $(BUILD) "$(PREFIX)"

deb: extensions
	@scripts/install-packages.sh install deb
	@systemd/debian/build.sh $(BUILD)

dist: extensions
	@scripts/install-packages.sh install
	@scripts/dist.sh $(BUILD)

test-install:
	@scripts/install-packages.sh test root
	@tests/install/run.sh $(if $(filter file,$(origin BUILD)),,$(BUILD))

clean:
	rm -rf $(BUILD)

# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The programs that only the tests run: selftests and benchmarks.

selftest_objects := $(call objects_of,tests/selftests/*_test.c tests/hosts/*.c tests/stress/*.c)
support_objects := $(call objects_of,tests/selftests/support/*.c)
soak_objects := $(call objects_of,tests/stress/soak/*.c)
rank_objects := $(call objects_of,tests/jobs/ranks/*.c)
test_objects := $(selftest_objects) $(support_objects) $(soak_objects) $(rank_objects)
bench_objects := $(call objects_of,tools/bench/*.c)
cost_objects := $(call objects_of,tools/bench/cost/work.c tools/bench/cost/xcomm.c)
test_packages := libnl-genl-3.0 json-c

selftests := $(patsubst %.o,$(O)/tests/%,$(notdir $(selftest_objects)))
benches := $(patsubst %.o,$(O)/tests/bench-%,$(notdir $(bench_objects)))

test-programs: programs $(selftests) examples $(benches) $(O)/tests/bench-cost

# Searched last, so that the kernel's directories there shadow no system header.
kselftest_dir = $(shell tools/vm/kernel source)/tools/testing/selftests
$(test_objects): cflags += -pthread -Itests/selftests -idirafter $(kselftest_dir)
$(test_objects): cflags += -Itests/shim -iquote kernel
$(test_objects): cflags += $(call system_cflags,$(test_packages))

$(foreach object,$(selftest_objects),$(eval $(O)/tests/$(notdir $(object:.o=)): $(object)))
$(O)/tests/soak_test: $(soak_objects)
$(O)/tests/job-ranks: $(rank_objects)
$(selftests) $(O)/tests/job-ranks: $(support_objects) $(library)
	@mkdir -p $(@D)
	$(link) $(shell $(PKG_CONFIG) --libs $(test_packages)) -pthread

$(benches): $(O)/tests/bench-%: $(O)/obj/tools/bench/%.o $(library)
	@mkdir -p $(@D)
	$(link) -lrdmacm -pthread

$(O)/tests/bench-cost: $(cost_objects) $(library)
	@mkdir -p $(@D)
	$(link)

# They find their libucp at run time, so that one binary tests both UCX's and xcomm's.
ucp_tests := $(patsubst tests/ucp/%.c,$(O)/tests/%,$(wildcard tests/ucp/*_test.c))
ucp_support_objects := $(call objects_of,tests/ucp/support/*.c)
ucp_test_objects := $(call objects_of,tests/ucp/*_test.c) $(ucp_support_objects)

ucp-tests: programs $(ucp_tests)
fabric-programs: ucp-tests

$(ucp_test_objects): cflags += -pthread -Itests/selftests -idirafter $(kselftest_dir)
$(ucp_test_objects): cflags += $(call system_cflags,$(test_packages))
$(ucp_tests): $(O)/tests/%: $(O)/obj/tests/ucp/%.o $(ucp_support_objects) $(library) \
		$(patsubst %,$(O)/obj/tests/selftests/support/%.o,check net netlink pattern settings stats)
	@mkdir -p $(@D)
	$(link) $(shell $(PKG_CONFIG) --libs $(test_packages)) -lucp -pthread

-include $(patsubst %.o,%.d,$(ucp_test_objects) $(test_objects) $(bench_objects) $(cost_objects))

.PHONY: test-programs ucp-tests

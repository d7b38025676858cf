# Everything is written into build/. Each file in mk/ adds one group of targets.
B = build
VERSION = 0.1.0

.PHONY: all clean
.DELETE_ON_ERROR:
.SECONDARY:
MAKEFLAGS += --no-builtin-rules
ifeq ($(MAKELEVEL),0)
MAKEFLAGS += -j$(shell nproc)
endif

all: $(B)/stacktap

build/config.mk:
	./configure
include build/config.mk

WARNINGS = -Wall -Wextra -Werror
PROJECT_CFLAGS = -std=gnu11 -D_GNU_SOURCE -DVERSION='"$(VERSION)"' -I. -I$(B) $(PACKAGE_CFLAGS)
BPF_CFLAGS = -target bpf -mcpu=v3 -std=gnu11 -O2 -g -I. -idirafter /usr/include/$(shell $(CC) -dumpmachine) \
	-ffreestanding -fdebug-prefix-map=$(CURDIR)=.
LIBS = -Wl,--as-needed $(PACKAGE_LIBS) -liberty -l:libprotobuf-c.a -l:libdeflate.a -lm -pthread
COMPILE = $(CC) $(PROJECT_CFLAGS) $(WARNINGS) $(CFLAGS) -MMD -MP

files = $(sort $(shell find $(1) -name '$(2)' 2>/dev/null))
BPF_SOURCES := $(call files,runtime/bpf,*.bpf.c)
SOURCES := $(filter-out $(BPF_SOURCES),$(call files,lib lang probes runtime,*.c))
PARSERS := $(patsubst %.y,$(B)/%.tab.c,$(call files,lang,*.y))
SCANNERS := $(patsubst %.l,$(B)/%.yy.c,$(call files,lang,*.l))
PROTOBUFS := $(patsubst %.proto,$(B)/%.pb-c.c,$(call files,runtime,*.proto))
EMBEDDED := $(patsubst %,$(B)/embedded_%.c,library recipes assets runtime)
GENERATED := $(PARSERS) $(SCANNERS) $(PROTOBUFS)
MAIN = $(B)/runtime/cli/main.o
OBJECTS := $(filter-out $(MAIN),$(SOURCES:%.c=$(B)/%.o)) $(GENERATED:.c=.o) $(EMBEDDED:.c=.o)
BPF_OBJECTS := $(BPF_SOURCES:%.c=$(B)/%.o)

$(B)/stacktap: $(MAIN) $(B)/libstacktap.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(B)/libstacktap.a: $(OBJECTS)
	@rm -f $@
	@$(AR) rcsT $@ $^

$(B)/%.o: %.c build/config.mk | $(GENERATED)
	@mkdir -p $(@D)
	@echo CC $<
	@$(COMPILE) -c -o $@ $<

$(B)/%.o: $(B)/%.c build/config.mk | $(GENERATED)
	@$(COMPILE) -c -o $@ $<

$(B)/%.tab.c: %.y
	@mkdir -p $(@D)
	bison -Wall -Werror --header -o $@ $<

$(B)/%.yy.c: %.l
	@mkdir -p $(@D)
	flex --header-file=$(@:.c=.h) -o $@ $<

$(B)/%.pb-c.c: %.proto
	@mkdir -p $(@D)
	protoc-c --c_out=$(B) $<

$(BPF_OBJECTS): $(B)/%.o: %.c build/config.mk
	@mkdir -p $(@D)
	@echo BPF $<
	@$(CLANG) $(BPF_CFLAGS) $(WARNINGS) -MMD -MP -c -o $@ $<

$(B)/runtime.bpf: $(BPF_OBJECTS)
	@$(BPFTOOL) gen object $@ $^

# A folder changes when a file is removed from it.
$(B)/embedded_library.c: $(call files,stdlib,*.stp*) stdlib/.
$(B)/embedded_recipes.c: $(call files,examples,*.stp) examples/.
$(B)/embedded_assets.c: $(call files,runtime/export/assets,*.*) runtime/export/assets/.
$(B)/embedded_runtime.c: $(B)/runtime.bpf
# .incbin hides the files from compiler caches, so their checksum goes into the source.
$(EMBEDDED): tools/embed
	@{ tools/embed $(basename $(@F)) $(filter-out tools/embed %/.,$^); \
		echo "const char $(basename $(@F))_sum[] = \"$$(cat $(filter-out %/.,$^) | cksum)\";"; } >$@

clean:
	find $(B) -mindepth 1 -maxdepth 1 ! -name config.mk -exec rm -rf {} +

include $(wildcard mk/*.mk)
-include $(OBJECTS:.o=.d) $(MAIN:.o=.d) $(BPF_OBJECTS:.o=.d)

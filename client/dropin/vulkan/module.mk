# The layer itself is part of the drop-ins' library.
NEEDED_HEADERS += vulkan/vk_layer.h
VULKAN_OBJ := $(BUILD)/obj/client/dropin/vulkan

$(VULKAN_OBJ)/structs.inc: client/dropin/vulkan/structs.awk | packages-present
	$(call say,GEN) $(CC) $(ALL_CPPFLAGS) -E -P -include vulkan/vulkan_core.h -x c /dev/null \
		-MD -MT $@ -MF $@.d -MP | awk -f $< >$@
$(VULKAN_OBJ)/chain.c.o: $(VULKAN_OBJ)/structs.inc
$(VULKAN_OBJ)/chain.c.%: CPPFLAGS += -iquote $(VULKAN_OBJ)

# `jitcctl run` points the loader at the first manifest. The loader finds the second by itself, and
# passes over it under `jitcctl run`, which may belong to another tree. Each names the library by a
# relative path, so that the tree works wherever it is.
VULKAN_RUN_MANIFEST := jitc/xdg/vulkan/implicit_layer.d/jitc.json
VULKAN_MANIFEST := $(DATADIR)/vulkan/implicit_layer.d/jitc.$(HOST_CPU).json
# $(call vulkan_manifest,INSTALLED PATH,NAME,VARIABLE THAT DISABLES IT)
vulkan_manifest = $(call say,GEN) sed -e 's|@NAME@|$(2)|' -e 's|@DISABLED_BY@|$(3)|' \
	-e "s|@LIBRARY@|$$(realpath -ms --relative-to='$(dir $(1))' '$(LIBDIR)/jitc/$(notdir $(DROPINS))')|" \
	$< >$@

$(BUILD)/lib/$(VULKAN_RUN_MANIFEST): client/dropin/vulkan/manifest.json.in
	$(call vulkan_manifest,$(LIBDIR)/$(VULKAN_RUN_MANIFEST),run,JITC_VULKAN_DISABLE)
$(VULKAN_OBJ)/manifest.json: client/dropin/vulkan/manifest.json.in $(BUILD)/obj/paths
	$(call vulkan_manifest,$(VULKAN_MANIFEST),installed,JITC_PRELOAD)

all: $(BUILD)/lib/$(VULKAN_RUN_MANIFEST) $(VULKAN_OBJ)/manifest.json
INSTALLED += $(BUILD)/lib/$(VULKAN_RUN_MANIFEST):$(LIBDIR)/$(VULKAN_RUN_MANIFEST)
INSTALLED += $(VULKAN_OBJ)/manifest.json:$(VULKAN_MANIFEST)

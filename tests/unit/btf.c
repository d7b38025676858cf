/* lib/btf.c against libbpf's reading of the same kernel, and against types made here. */
#include "lib/btf.h"

static void agrees_with_libbpf(void)
{
    const struct btf_types *types = btf_kernel(NULL);
    struct btf *reference = btf__load_vmlinux_btf();
    g_assert_nonnull(types);
    g_assert_nonnull(reference);
    g_assert_cmpuint(btf_end_id(types), ==, btf__type_cnt(reference));
    for (uint32_t id = 1; id < btf_end_id(types); id += 997) {
        const struct btf_type *type = btf__type_by_id(reference, id);
        const char *name = btf__name_by_offset(reference, type->name_off);
        g_assert_cmpstr(btf_name_of(types, id), ==, name);
        if (*name && !btf_is_any_enum(type))
            g_assert_cmpint(btf_find(types, btf_kind(type), name), ==,
                            btf__find_by_name_kind(reference, name, btf_kind(type)));
        if (btf_is_composite(type) || btf_is_array(type))
            g_assert_cmpint(btf_size_of(types, id), ==, btf__resolve_size(reference, id));
    }
    btf__free(reference);
}

static void finds_kernel_members(void)
{
    uint32_t ip, missing;
    struct btf_offset_request requests[] = {{"pt_regs.ip", &ip, false}, {"pt_regs.nothing", &missing, true}};
    g_assert_true(btf_kernel_offsets(requests, 2, NULL));
    g_assert_cmpuint(ip, ==, 128);
    g_assert_cmpuint(missing, ==, BTF_ABSENT);

    g_autoptr(GError) error = NULL;
    requests[1].optional = false;
    g_assert_false(btf_kernel_offsets(requests, 2, &error));
    g_assert_nonnull(strstr(error->message, "pt_regs.nothing"));

    int64_t value = 0;
    g_assert_true(btf_enum_value(btf_kernel(NULL), "pid_type", "PIDTYPE_TGID", &value));
    g_assert_cmpint(value, ==, 1);
    g_assert_true(btf_enum_value(btf_kernel(NULL), NULL, "TCP_LISTEN", &value));
    g_assert_cmpint(value, ==, 10);
    g_assert_false(btf_enum_value(btf_kernel(NULL), NULL, "NO_SUCH_VALUE", &value));
}

static void sees_through_anonymous_members(void)
{
    struct btf *made = btf__new_empty();
    int integer = btf__add_int(made, "int", 4, BTF_INT_SIGNED);
    int inner = btf__add_struct(made, NULL, 8);
    btf__add_field(made, "plain", integer, 0, 0);
    btf__add_field(made, "bits", integer, 35, 3);
    btf__add_struct(made, "outer", 24);
    btf__add_field(made, NULL, inner, 64, 0);
    btf__add_field(made, "named", inner, 128, 0);
    uint32_t size;
    const void *data = btf__raw_data(made, &size);

    struct btf_types *types = btf_types_create(data, size, NULL, NULL);
    g_assert_cmpuint(btf_field(types, "outer").size, ==, 24);
    g_assert_cmpuint(btf_field(types, "outer.plain").offset, ==, 8);
    g_assert_cmpuint(btf_field(types, "outer.named.bits").bit_offset, ==, 163);
    g_assert_cmpuint(btf_field(types, "outer.named.bits").bit_size, ==, 3);
    g_assert_false(btf_field(types, "outer.plai").found);
    g_assert_false(btf_field(types, "absent").found);
    btf_types_destroy(types);

    for (uint32_t cut = 0; cut < size; cut++)
        g_assert_null(btf_types_create(data, cut, NULL, NULL));
    btf__free(made);
}

static void steps_over_new_kinds(void)
{
    enum {
        NEW_KIND = 25,
    };
    struct {
        uint32_t header[8], records[9];
        uint8_t layout[NEW_KIND + 1][4];
        char strings[4];
    } file = {
        .header = {BTF_VERSION << 16 | BTF_MAGIC, sizeof file.header, 0, sizeof file.records,
                   sizeof file.records + sizeof file.layout, sizeof file.strings, sizeof file.records,
                   sizeof file.layout},
        .records = {0, NEW_KIND << 24 | 2, 0, 7, 7, 7, 1, BTF_KIND_STRUCT << 24, 40},
        .layout = {[NEW_KIND] = {4, 4}},
        .strings = "\0s",
    };
    struct btf_types *types = btf_types_create(&file, sizeof file, NULL, NULL);
    g_assert_nonnull(types);
    g_assert_cmpuint(btf_field(types, "s").size, ==, 40);
    btf_types_destroy(types);
    file.header[7] = 0;
    g_assert_null(btf_types_create(&file, sizeof file, NULL, NULL));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/btf/libbpf", agrees_with_libbpf);
    g_test_add_func("/btf/kernel", finds_kernel_members);
    g_test_add_func("/btf/anonymous", sees_through_anonymous_members);
    g_test_add_func("/btf/new-kinds", steps_over_new_kinds);
    return g_test_run();
}

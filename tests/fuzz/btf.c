/* lib/btf.c, on any bytes. */
#include "lib/btf.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct btf_types *types = btf_types_create(data, size, NULL, NULL);
    if (!types)
        return 0;
    for (uint32_t id = 0; id <= btf_end_id(types); id++) {
        int64_t value;
        btf_size_of(types, id);
        btf_member(types, id, "inner.value");
        btf_field(types, btf_name_of(types, id));
        btf_enum_value(types, NULL, "ONE", &value);
    }
    btf_types_destroy(types);
    return 0;
}

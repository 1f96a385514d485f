/* What an ARM core's MIDR register says about it. */
#include "runtime/topology.h"

enum { TINY, IN_ORDER, OUT_OF_ORDER, PRIME };

typedef struct {
    unsigned implementer, part;
    int speed_class;
    const char *name;
    bool has_dotprod;         /* said only of cores that came with a Linux that hides it */
    unsigned dotprod_variant; /* the first that has it */
    bool has_narrow_loads;    /* of 64 bits a cycle, with products of 128 */
} core_type;

/* Part numbers as in Linux's arch/arm64/include/asm/cputype.h. */
static const core_type core_types[] = {
    {0x41, 0xc05, TINY, "Cortex-A5"},
    {0x41, 0xc07, TINY, "Cortex-A7"},
    {0x41, 0xc09, OUT_OF_ORDER, "Cortex-A9"},
    {0x41, 0xc0e, OUT_OF_ORDER, "Cortex-A17"},
    {0x41, 0xc0f, OUT_OF_ORDER, "Cortex-A15"},
    {0x41, 0xd01, TINY, "Cortex-A32"},
    {0x41, 0xd03, IN_ORDER, "Cortex-A53", .has_narrow_loads = true},
    {0x41, 0xd04, TINY, "Cortex-A35"},
    {0x41, 0xd05, IN_ORDER, "Cortex-A55", .has_dotprod = true, .dotprod_variant = 1,
     .has_narrow_loads = true},
    {0x41, 0xd07, OUT_OF_ORDER, "Cortex-A57"},
    {0x41, 0xd08, OUT_OF_ORDER, "Cortex-A72"},
    {0x41, 0xd09, OUT_OF_ORDER, "Cortex-A73"},
    {0x41, 0xd0a, OUT_OF_ORDER, "Cortex-A75", .has_dotprod = true, .dotprod_variant = 2},
    {0x41, 0xd0b, OUT_OF_ORDER, "Cortex-A76", .has_dotprod = true},
    {0x41, 0xd0c, OUT_OF_ORDER, "Neoverse-N1", .has_dotprod = true},
    {0x41, 0xd0d, OUT_OF_ORDER, "Cortex-A77", .has_dotprod = true},
    {0x41, 0xd41, OUT_OF_ORDER, "Cortex-A78"},
    {0x41, 0xd44, PRIME, "Cortex-X1"},
    {0x41, 0xd46, IN_ORDER, "Cortex-A510"},
    {0x41, 0xd47, OUT_OF_ORDER, "Cortex-A710"},
    {0x41, 0xd48, PRIME, "Cortex-X2"},
    {0x41, 0xd4c, PRIME, "Cortex-X1C"},
    {0x41, 0xd4d, OUT_OF_ORDER, "Cortex-A715"},
    {0x41, 0xd4e, PRIME, "Cortex-X3"},
    {0x41, 0xd80, IN_ORDER, "Cortex-A520"},
    {0x41, 0xd81, OUT_OF_ORDER, "Cortex-A720"},
    {0x41, 0xd82, PRIME, "Cortex-X4"},
    {0x41, 0xd85, PRIME, "Cortex-X925"},
    {0x41, 0xd87, OUT_OF_ORDER, "Cortex-A725"},
    {0x48, 0xd40, OUT_OF_ORDER, "Cortex-A76", .has_dotprod = true}, /* HiSilicon's id for it */
    {0x51, 0x001, PRIME, "Oryon"},
    {0x51, 0x002, PRIME, "Oryon 3"},
    {0x51, 0x800, OUT_OF_ORDER, "Kryo 2xx Gold"},
    {0x51, 0x801, IN_ORDER, "Kryo 2xx Silver", .has_narrow_loads = true},
    {0x51, 0x802, OUT_OF_ORDER, "Kryo 3xx Gold"},
    {0x51, 0x803, IN_ORDER, "Kryo 3xx Silver", .has_narrow_loads = true},
    {0x51, 0x804, OUT_OF_ORDER, "Kryo 4xx Gold", .has_dotprod = true},
    {0x51, 0x805, IN_ORDER, "Kryo 4xx Silver", .has_dotprod = true, .has_narrow_loads = true},
    {0x53, 0x001, OUT_OF_ORDER, "Exynos M1"},
    {0x53, 0x003, OUT_OF_ORDER, "Exynos M4", .has_dotprod = true},
    {0x53, 0x004, OUT_OF_ORDER, "Exynos M5", .has_dotprod = true},
};

unsigned lite_midr(unsigned implementer, unsigned part) {
    return (implementer & 0xff) << 24 | (part & 0xfff) << 4;
}

static const core_type *find_type(unsigned midr) {
    for (size_t i = 0; i < LITE_COUNT(core_types); i++)
        if (lite_midr(core_types[i].implementer, core_types[i].part) == midr) return &core_types[i];
    return NULL;
}

/* Small cores come in few designs and vendors' own are all big, so an unknown core is big. */
int lite_core_class(unsigned midr) {
    const core_type *type = find_type(midr);
    return type ? type->speed_class : OUT_OF_ORDER;
}

bool lite_core_is_in_order(unsigned midr) { return lite_core_class(midr) <= IN_ORDER; }

/* The first revisions of the A55 and the A75 lack them, and so does the Kryo 385, made of those. */
bool lite_core_has_dotprod(unsigned midr, unsigned variant) {
    const core_type *type = find_type(midr);
    return type && type->has_dotprod && variant >= type->dotprod_variant;
}

/* The revision of the A55 that brought dot products also lets a load issue beside a product. */
lite_issue_order lite_core_issue_order(unsigned midr, unsigned variant) {
    const core_type *type = find_type(midr);
    if (!type || !type->has_narrow_loads) return LITE_OUT_OF_ORDER;
    return lite_core_has_dotprod(midr, variant) ? LITE_AS_A55 : LITE_AS_A53;
}

const char *lite_core_type_name(unsigned midr) {
    const core_type *type = find_type(midr);
    return type ? type->name : NULL;
}

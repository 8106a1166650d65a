/* The processor that QEMU gives a guest, and its features. */
#include "base/text.h"
#include "launch/monitor/qemu/qemu.h"
#include "launch/monitor/qemu/qmp.h"

const struct qemu_processor *qemu_processor(bool emulate)
{
    /* Nested virtualization and the performance counters would open much more of KVM to a guest. */
    static const struct qemu_processor real = {"host", "vmx svm pmu perfctr-core"};

    /* Told that copying by bytes is fast, a guest would do so, and emulation takes its word. */
    static const struct qemu_processor emulated = {"max", "erms fsrm"};

    return emulate ? &emulated : &real;
}

/* QEMU promises that a static expansion means the same in each of its versions. */
bool qemu_list_features(struct arena *arena, struct monitor_control *control, bool emulate,
                        struct strings *features_out, struct error *err)
{
    const struct qemu_processor *processor = qemu_processor(emulate);
    struct strings hidden = strings_split(arena, processor->hidden, " ");
    const struct qmp_request request = {
        .command = "query-cpu-model-expansion",
        .arguments = arena_printf(
            arena, "{\"type\":\"static\",\"model\":{\"name\":\"%s\",\"props\":{\"%s\":false}}}",
            processor->model, strings_join(arena, &hidden, "\":false,\"")),
    };
    const cJSON *answer = NULL;

    *features_out = (struct strings){0};
    if (!qmp_ask(arena, control, &request, &answer, err))
        return false;
    JSON_EACH (feature, json_get(json_get(answer, "model"), "props"))
        if (feature->string && cJSON_IsTrue(feature))
            *list_push(arena, features_out) = feature->string;
    strings_sort_unique(features_out);
    return true;
}

// Uses the installed package from C++. With `errors MODEL` it misuses the API and prints what it is
// told. With `run MODEL THREADS MODE` it feeds 0.5 and prints each output's sum of magnitudes.
// With `instances MODEL THREADS MODE` it prints the metadata, and counts wrong concurrent runs.
// It knows nothing of ranges or streams, as programs from before those must go on working.
#include "common.h"

#include <cmath>
#include <cstring>
#include <thread>
#include <vector>

static void show(lite_status status) { std::printf("%d %s\n", status, lite_last_error()); }

struct Arrays {
    std::vector<lite_input> in;
    std::vector<lite_output> out;

    explicit Arrays(const lite_variant *v, float value = 0.5f) {
        for (const lite_port *p = v->inputs; p < v->inputs + v->input_count; p++) {
            float *x = static_cast<float *>(std::calloc(1, p->bytes));
            for (size_t i = 0; p->dtype == LITE_FLOAT32 && i < p->bytes / 4; i++) x[i] = value;
            in.push_back({x, p->bytes});
        }
        for (const lite_port *p = v->outputs; p < v->outputs + v->output_count; p++)
            out.push_back({std::malloc(p->bytes), p->bytes, 0});
    }

    lite_status run(lite_model *model, size_t variant = 0) {
        return lite_model_run(model, variant, in.data(), in.size(), out.data(), out.size());
    }

    lite_status run_in(lite_instance *instance) {
        return lite_instance_run(instance, 0, in.data(), in.size(), out.data(), out.size());
    }

    bool has_outputs_of(const Arrays &other) const {
        for (size_t i = 0; i < out.size(); i++)
            if (std::memcmp(out[i].data, other.out[i].data, out[i].bytes)) return false;
        return true;
    }
};

// From an odd address, which is freed before the model runs.
static lite_model *load_from_memory(lite_context *context, const char *path) {
    std::vector<char> bytes(16 << 20);
    std::FILE *file = std::fopen(path, "rb");
    const size_t size = std::fread(&bytes[1], 1, bytes.size() - 1, file);
    std::fclose(file);
    lite_model *model;
    require(lite_model_load_memory(context, &bytes[1], size, nullptr, &model));
    return model;
}

static void run(lite_context *context, const char *path) {
    const long at_start = allocations;
    lite_model *model = load_from_memory(context, path);
    const lite_variant *v = lite_model_variant(model, 0);
    Arrays a(v);
    std::vector<uint64_t> times(v->step_count);
    lite_instance *instance;
    require(lite_instance_create(model, &instance));
    const long before = allocations;
    require(a.run_in(instance));
    require(a.run(model));
    require(lite_model_profile(model, 0, a.in.data(), a.in.size(), a.out.data(), a.out.size(),
                               times.data()));
    std::printf("%ld %ld %d", before - at_start, allocations - before, times.back() > 0);
    for (size_t i = 0; i < v->output_count; i++) {
        double sum = 0;
        const lite_port &port = v->outputs[i];
        const size_t used =
            port.counted_axis ? port.bytes : port.bytes / port.shape[0] * a.out[i].rows;
        for (size_t j = 0; j < used / 4; j++)
            sum += std::fabs(static_cast<float *>(a.out[i].data)[j]);
        std::printf(" %.9g", sum);
    }
    lite_model_free(model);
    lite_instance_free(instance);
}

static void run_at_once(lite_context *context, const char *path) {
    lite_model *model = load_from_memory(context, path);
    const lite_metadata_entry *entry;
    for (size_t i = 0; (entry = lite_model_metadata(model, i)); i++)
        std::printf("%s=%s\n", entry->key, entry->value);
    std::atomic<int> runs(0), wrong(0);
    std::vector<std::thread> threads;
    for (int number = 0; number < 4; number++)
        threads.emplace_back([&, number] {
            const lite_variant *v = lite_model_variant(model, 0);
            Arrays expected(v, 0.25f * number), a(v, 0.25f * number);
            require(expected.run(model));
            lite_instance *instance;
            require(lite_instance_create(model, &instance));
            for (int i = 0; i < 10; i++) {
                require(a.run_in(instance));
                runs++;
                wrong += !a.has_outputs_of(expected);
            }
            lite_instance_free(instance);
        });
    for (std::thread &thread : threads) thread.join();
    std::printf("%d of %d\n", wrong.load(), runs.load());
    lite_model_free(model);
}

static void misuse(lite_context *context, const char *path) {
    lite_model *model;
    const lite_limits little_memory = {1000, 0}, little_work = {0, 1000};
    show(lite_model_load(context, "missing.lite", nullptr, &model));
    show(lite_model_load(nullptr, path, nullptr, &model));
    show(lite_model_load_memory(context, "junk", 4, nullptr, &model));
    show(lite_model_load(context, path, &little_memory, &model));
    show(lite_model_load(context, path, &little_work, &model));
    require(lite_model_load(context, path, nullptr, &model));
    const Arrays good(lite_model_variant(model, 0));
    Arrays a = good;
    show(a.run(nullptr));
    show(a.run(model, 1));
    a.in.clear(), show(a.run(model));
    a = good, a.in[0].bytes--, show(a.run(model));
    a = good, a.out[0].bytes--, show(a.run(model));
    a = good, a.in[0].data = nullptr, show(a.run(model));
    a = good, a.out[0].data = const_cast<void *>(a.in[0].data), show(a.run(model));
    lite_instance *instance;
    show(lite_instance_create(nullptr, &instance));
    show(lite_instance_create(model, nullptr));
    show(a.run_in(nullptr));
    show(lite_context_create(nullptr));
    show(lite_context_set_run_mode(nullptr, LITE_POWER_HIGH, 1));
    show(lite_context_set_cores(context, nullptr, 1));
    show(lite_copy_plan_create(context, nullptr, nullptr));
    show(lite_copy_run(context, nullptr, nullptr, nullptr));
    show(lite_image_to_tensor(context, nullptr, nullptr, nullptr));
    show(lite_frame_to_tensor(context, nullptr, nullptr, nullptr, nullptr));
    const size_t shape[] = {2, 3};
    const int repeated[] = {1, 1}, swapped[] = {1, 0};
    char letters[7] = {0};
    show(lite_permute(context, 2, shape, repeated, 1, "abcdef", letters));
    require(lite_permute(context, 2, shape, swapped, 1, "abcdef", letters));
    std::puts(letters);
    lite_model_free(model), lite_model_free(nullptr), lite_context_free(nullptr);
}

int main(int, char **argv) {
    lite_context *context;
    require(lite_context_create(&context));
    if (!std::strcmp(argv[1], "errors")) {
        misuse(context, argv[2]);
    } else {
        const auto mode = static_cast<lite_power_mode>(std::atoi(argv[4]));
        require(lite_context_set_run_mode(context, mode, std::atoi(argv[3])));
        (std::strcmp(argv[1], "run") ? run_at_once : run)(context, argv[2]);
    }
    lite_context_free(context);
}

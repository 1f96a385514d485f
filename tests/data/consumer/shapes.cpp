// Takes a model of floats and then some runs, and prints a line of JSON for each. A run is its
// inputs' shapes, as in "2,3;4", with none for a carried one. After a "!" it gets zeros and is
// cancelled by another thread. "reset" is no run.
#include "common.h"

#include <cmath>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

static std::vector<std::vector<int64_t>> parse_shapes(const std::string &text) {
    std::vector<std::vector<int64_t>> shapes;
    std::istringstream all(text + ";");
    for (std::string shape, length; std::getline(all, shape, ';');) {
        shapes.emplace_back();
        for (std::istringstream one(shape); std::getline(one, length, ',');)
            shapes.back().push_back(std::stoll(length));
    }
    return shapes;
}

static void print_shape(const char *key, const lite_port &port) {
    std::printf("\"%s\": [", key);
    for (int i = 0; i < port.rank; i++)
        std::printf("%s%lld", i ? ", " : "", static_cast<long long>(port.shape[i]));
    std::printf("], ");
}

static void print_output(const lite_port &planned, const lite_port &made, const void *data) {
    std::printf("{");
    print_shape("planned", planned);
    print_shape("shape", made);
    std::printf("\"values\": [");
    for (size_t i = 0; data && i < made.bytes / made.element_bytes; i++)
        std::printf("%s%.9g", i ? ", " : "",
                    made.dtype == LITE_INT64 ? static_cast<const int64_t *>(data)[i]
                                             : static_cast<const float *>(data)[i]);
    std::printf("]}");
}

static lite_status run(lite_instance *instance, const std::string &text) {
    const bool is_cancelled = text[0] == '!';
    const auto lengths = parse_shapes(text.substr(is_cancelled));
    std::vector<lite_shape> shapes;
    for (const auto &each : lengths)
        shapes.push_back({static_cast<int>(each.size()), each.empty() ? nullptr : each.data()});
    const lite_variant *v;
    lite_status status = lite_instance_set_shapes(instance, shapes.data(), shapes.size(), &v);
    if (status) return status;

    std::vector<std::vector<float>> arrays;
    std::vector<lite_input> in(v->input_count);
    std::vector<lite_output> out(v->output_count);
    for (size_t i = 0; i < in.size(); i++) {
        arrays.emplace_back(v->inputs[i].bytes / 4);
        for (size_t j = 0; !is_cancelled && j < arrays[i].size(); j++) arrays[i][j] = std::cos(j);
        if (v->inputs[i].carried < 0) in[i] = {arrays[i].data(), v->inputs[i].bytes};
    }
    for (size_t i = 0; i < out.size(); i++) {
        arrays.emplace_back(v->outputs[i].bytes / 4);
        if (v->outputs[i].carried < 0) out[i] = {arrays.back().data(), v->outputs[i].bytes, 0};
    }
    std::atomic<bool> has_ended(false);
    std::thread other([&] {
        for (; is_cancelled && !has_ended; std::this_thread::yield())
            lite_instance_cancel(instance);
    });
    const long before = allocations;
    status = lite_instance_run(instance, v->number, in.data(), in.size(), out.data(), out.size());
    const long allocated = allocations - before;
    has_ended = true;
    other.join();
    if (status) return status;

    std::printf("{\"allocations\": %ld, \"outputs\": [", allocated);
    for (size_t i = 0; i < out.size(); i++) {
        std::printf("%s", i ? ", " : "");
        print_output(v->outputs[i], *lite_instance_output(instance, i), out[i].data);
    }
    std::puts("]}");
    return LITE_OK;
}

int main(int argc, char **argv) {
    lite_context *context;
    lite_model *model;
    lite_instance *instance;
    require(lite_context_create(&context));
    require(lite_model_load(context, argv[1], nullptr, &model));
    require(lite_instance_create(model, &instance));
    for (const std::string &text : std::vector<std::string>(argv + 2, argv + argc)) {
        if (text == "reset")
            lite_instance_reset(instance);
        else if (const lite_status status = run(instance, text))
            std::printf("{\"status\": %d, \"error\": \"%s\"}\n", status, lite_last_error());
    }
    lite_instance_free(instance);
    lite_model_free(model);
    lite_context_free(context);
}

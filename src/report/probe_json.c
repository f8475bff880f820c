/* The probe's JSON. Scripts rely on its fields: add, and never rename or remove. */
#include "report/machine.h"
#include "report/text_out.h"

enum {
    PROBE_FORMAT = 1
};

static json_t *measurement_json(const struct measurement_row *row)
{
    bool is_measured = row->result == RESULT_MEASURED, is_peer = row->peer >= 0;
    json_t *object = json_pack(
        "{s:s, s:I, s:o, s:s, s:s, s:o, s:I, s:s, s:o}", "test", word_name(&probe_test_words, row->test), "device",
        (json_int_t)row->device, "peer", is_peer ? json_integer(row->peer) : json_null(), "memory",
        word_name(&probe_memory_words, row->memory), "method", word_name(&probe_method_words, row->method),
        "peer_access", is_peer ? json_boolean(row->peer_access) : json_null(), "bytes", (json_int_t)row->bytes,
        "result", word_name(&probe_result_words, row->result), "problem", json_text(row->problem));
    json_object_set_new(object, "median_ns", is_measured ? json_integer(row->median_ns) : json_null());
    json_object_set_new(object, "least_ns", is_measured ? json_integer(row->least_ns) : json_null());
    json_object_set_new(object, "most_ns", is_measured ? json_integer(row->most_ns) : json_null());
    json_object_set_new(object, "gb_per_s",
                        is_measured && row->test <= TEST_PEER_DUPLEX ? json_real(measurement_speed(row))
                                                                     : json_null());
    return object;
}

json_t *json_of_probe(const struct probe_results *results)
{
    json_t *devices = json_array(), *measurements = json_array();
    arr_each(device, results->devices)
        json_array_append_new(devices,
                              json_pack("{s:I, s:o, s:o, s:o, s:o, s:o}", "ordinal", (json_int_t)device->ordinal,
                                        "name", json_text(device->name), "uuid", json_text(device->uuid), "pci",
                                        json_text(device->pci), "note", json_text(device->note), "problem",
                                        json_text(device->problem)));
    arr_each(row, results->measurements)
        json_array_append_new(measurements, measurement_json(row));
    return json_pack("{s:i, s:o, s:b, s:b, s:o, s:o}", "format", PROBE_FORMAT, "host",
                     json_text(results->probe.host), "quick", (int)results->probe.is_quick, "simulated",
                     (int)results->probe.is_simulated, "devices", devices, "measurements", measurements);
}

void probe_write_json(FILE *out, const struct probe_results *results)
{
    put_json(out, json_of_probe(results));
}

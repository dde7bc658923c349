#include "sim/network/presets.hpp"

#include <array>

#include "base/error.hpp"
#include "machine/text.hpp"

namespace tutti::sim {
namespace {

constexpr std::array<Preset, 4> presets{{{"ethernet-100g", 12.125e9, 1.45e-6, 0.5e-6, 0.16e-6},
                                         {"infiniband-hdr", 24e9, 1.2e-6, 0.15e-6, 0.15e-6},
                                         {"infiniband-ndr", 48.75e9, 1.2e-6, 0.15e-6, 0.15e-6},
                                         {"slingshot-11", 24e9, 2.3e-6, 0.35e-6, 0.15e-6}}};

/// These networks have no TCP: no window, no slow start, and hardly any acknowledgements.
Model model_of_rdma(std::string_view name) {
  // Above 64 KiB and the envelope, a request and its answer go before the data.
  return {.name = std::string(name),
          .latency = Factors("65552:3"),
          .window_bytes = 0,
          .reverse_load = 0};
}

}  // namespace

const Preset& Preset::named(std::string_view name) {
  std::string names;
  for (const Preset& preset : presets) {
    if (preset.name == lower_case(name)) return preset;
    names.append(names.empty() ? "" : ", ").append(preset.name);
  }
  fail(ErrorClass::arg, "there is no network {}; use one of {}", machine::quote(name), names);
}

Model Preset::model(const std::optional<std::string>& factors) const {
  Model model = factors ? Model::named(*factors) : model_of_rdma(name);
  const Overhead each{{{{0, overhead, 0}}}, 1};
  model.overheads = {each, each, each};
  // The way through one switch has two links.
  model.end_latency = latency - 2 * overhead - 2 * switch_latency;
  return model;
}

}  // namespace tutti::sim

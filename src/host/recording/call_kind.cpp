#include "host/recording/call_kind.hpp"

#include <algorithm>
#include <cctype>
#include <initializer_list>
#include <string>

namespace tutti::host::recording {
namespace {

using Stems = std::initializer_list<std::string_view>;

/// In lower case and without "MPI_".
std::string stem_of(std::string_view call) {
  std::string stem(call.substr(call.find('_') + 1));
  for (char& letter : stem) letter = static_cast<char>(std::tolower(letter));
  return stem;
}

bool starts_with_any(std::string_view stem, Stems starts) {
  return std::ranges::any_of(starts, [&](auto start) { return stem.starts_with(start); });
}

/// Also in the nonblocking form.
bool is_form_of(std::string_view stem, Stems starts) {
  return starts_with_any(stem, starts) ||
         (stem.starts_with('i') && starts_with_any(stem.substr(1), starts));
}

}  // namespace

CallKind kind_of(std::string_view call) {
  const std::string stem = stem_of(call);
  if (stem.starts_with("file_")) return CallKind::file;
  if (starts_with_any(stem, {"reduce_local", "test_cancelled"})) return CallKind::other;
  if (stem == "get" || stem == "get_c" ||
      starts_with_any(stem, {"win_", "put", "rput", "rget", "accumulate", "raccumulate",
                             "get_accumulate", "fetch_and_op", "compare_and_swap"})) {
    return CallKind::one_sided;
  }
  if (is_form_of(stem, {"barrier", "bcast", "gather", "scatter", "allgather", "alltoall", "reduce",
                        "allreduce", "scan", "exscan", "neighbor_"})) {
    return CallKind::collective;
  }
  if (is_form_of(stem, {"send", "bsend", "ssend", "rsend", "recv", "mrecv", "probe", "mprobe"}) ||
      starts_with_any(stem, {"wait", "test", "start", "psend", "precv", "pready", "parrived",
                             "request_get_status"})) {
    return CallKind::point_to_point;
  }
  return CallKind::other;
}

bool is_poll(std::string_view call) {
  return starts_with_any(stem_of(call), {"test", "iprobe", "improbe", "parrived", "win_test",
                                         "win_sync", "request_get_status"});
}

}  // namespace tutti::host::recording

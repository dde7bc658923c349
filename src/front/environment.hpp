#pragma once

#include <span>
#include <string>
#include <utility>

#include "comm/resources.hpp"
#include "front/entry.hpp"

// Starting and ending MPI, and what a program can ask about the library and the machine.

namespace tutti::front {

using runtime::ThreadLevel;

/// The launcher passes nothing on the command line, so that is left alone.
inline ThreadLevel init_thread(Call& call, int* /*word_count*/, char*** /*words*/,
                               ThreadLevel required) {
  call.rank().initialize_world(required);
  call.renew_lock();
  return required;
}

inline void init(Call& call, int* word_count, char*** words) {
  init_thread(call, word_count, words, ThreadLevel::single);
}

inline void finalize(Call& call) { call.rank().finalize_world(); }

/// Ends the whole job, whatever the communicator is.
[[noreturn]] void abort(Call& call, Named<Token> comm, int code);

inline bool initialized(Call& call) { return call.rank().world_initialized(); }
inline bool finalized(Call& call) { return call.rank().world_finalized(); }
inline ThreadLevel query_thread(Call& call) { return call.rank().world_thread_level(); }
inline bool is_thread_main(Call& call) { return call.rank().on_main_thread(); }

template <class Abi>
std::pair<int, int> get_version(Entry<Abi>& /*call*/) {
  return Abi::standard_version;
}

template <class Abi>
std::pair<int, int> abi_get_version(Entry<Abi>& /*call*/) {
  return Abi::abi_version;
}

template <class Abi>
int get_library_version(Entry<Abi>& /*call*/, std::span<char> text) {
  const auto [version, subversion] = Abi::standard_version;
  return copy_text(
      fmt::format("Tutti {} (MPI {}.{}, {})", TUTTI_VERSION, version, subversion, Abi::name), text);
}

template <class Abi>
Ref<comm::Info> abi_get_info(Entry<Abi>& /*call*/) {
  Ref<comm::Info> info = make_ref<comm::Info>();
  info->set("mpi_aint_size", std::to_string(sizeof(typename Abi::Aint)));
  info->set("mpi_count_size", std::to_string(sizeof(typename Abi::Count)));
  info->set("mpi_offset_size", std::to_string(sizeof(typename Abi::Offset)));
  return info;
}

inline int get_processor_name(Call& call, std::span<char> name) {
  return copy_text(call.rank().job().host_name, name);
}

inline Ref<comm::Info> get_hw_resource_info(Call& call) {
  return comm::describe_resources(call.endpoint().platform().bootstrap);
}

void* alloc_mem(Call& call, Count size, const comm::Info* info);
inline void free_mem(Call& call, void* base) { call.rank().user_memory().free(base); }

/// Level 1 starts the timed region, and 0 ends it. The others are for profiling tools.
inline void pcontrol(Call& call, int level) {
  if (level == 0 || level == 1) call.rank().set_region(level == 1);
}

}  // namespace tutti::front

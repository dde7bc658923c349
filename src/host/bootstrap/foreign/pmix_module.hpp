#pragma once

#include <cstddef>

namespace tutti::host::foreign {

/// What libtutti_pmix.so offers. A function that returns text returns null, or the reason that it
/// failed. No PMIx type appears here, so the library builds without PMIx's headers.
struct PmixModule {
  struct Job {
    int rank = 0;
    int size = 0;
    int local_size = 0;  ///< These three are 0 if the server does not say.
    int app_number = 0;
    int universe_size = 0;
  };
  /// Is given bytes that last only for the call.
  using Reader = void (*)(void* context, const char* bytes, std::size_t size) noexcept;

  const char* (*connect)(Job& job);
  /// Does nothing if the server has no mapping in PMI-1's notation.
  void (*read_mapping)(Reader reader, void* context);
  /// Leaves a mark with this host's server. False if an earlier program with this rank has left it.
  bool (*leave_mark)(const char* key);
  const char* (*put)(const char* key, const char* bytes, std::size_t size);
  const char* (*fence)();
  const char* (*get)(int rank, const char* key, Reader reader, void* context);
  void (*finalize)();
  void (*abort)(int status);
};

/// The name of the module's one symbol, a PmixModule.
inline constexpr const char* pmix_module_symbol = "tutti_pmix_1";

}  // namespace tutti::host::foreign

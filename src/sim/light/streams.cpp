// Light ranks share the C library's streams and Fortran's units. These keep one rank from spoiling
// another's. Each rank has its own values in the variables `stdin`, `stdout` and `stderr`.

#include "sim/light/streams.hpp"

#include <cstring>
#include <unordered_map>

#include "sim/light/program.hpp"
#include "sim/preload/real.hpp"

namespace tutti::sim {
namespace {

/// Null unless it is the running rank's standard stream.
std::FILE** variable_of(std::FILE* stream) {
  if (!is_light_rank_running()) return nullptr;
  for (std::FILE** variable : {&stdin, &stdout, &stderr}) {
    if (*variable == stream) return variable;
  }
  return nullptr;
}

bool is_shared(std::FILE* stream) {
  return stream == null_stream() || fileno(stream) <= STDERR_FILENO;
}

/// A rank's globals and stack come and go, while a stream may be flushed at any time.
char* lasting(char* buffer) {
  const bool is_swapped = is_light_rank_running() && buffer != nullptr &&
                          (program->executable.contains(buffer) || fibers->is_on_stack(buffer));
  return is_swapped ? nullptr : buffer;
}

/// How GNU Fortran's blocks of arguments start.
struct UnitArguments {
  static constexpr std::int32_t wants_new_unit = 1 << 23;

  std::int32_t flags;
  std::int32_t unit;
};

using UnitFunction = void(UnitArguments*);

/// The rank that has each unit open.
std::unordered_map<int, int>& unit_holders() {
  static auto* const holders = new std::unordered_map<int, int>;
  return *holders;
}

}  // namespace

std::FILE* null_stream() {
  static std::FILE* const stream = std::fopen("/dev/null", "r+e");
  return stream;
}

// These are other libraries' names, and their headers name the parameters with reserved words.
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

TUTTI_EXPORT int fclose(std::FILE* stream) {
  std::FILE** variable = variable_of(stream);
  if (variable == nullptr) return TUTTI_REAL(fclose)(stream);
  *variable = null_stream();
  return is_shared(stream) ? std::fflush(stream) : TUTTI_REAL(fclose)(stream);
}

TUTTI_EXPORT std::FILE* freopen(const char* path, const char* mode, std::FILE* stream) {
  std::FILE** variable = variable_of(stream);
  if (variable == nullptr || !is_shared(stream)) return TUTTI_REAL(freopen)(path, mode, stream);
  if (path == nullptr) return stream;
  std::FILE* own = std::strcmp(path, "/dev/null") == 0 ? null_stream() : std::fopen(path, mode);
  if (own != nullptr) *variable = own;
  return own;
}

TUTTI_EXPORT std::FILE* freopen64(const char* path, const char* mode, std::FILE* stream) {
  return freopen(path, mode, stream);
}

TUTTI_EXPORT int setvbuf(std::FILE* stream, char* buffer, int mode, std::size_t bytes) noexcept {
  return TUTTI_REAL(setvbuf)(stream, lasting(buffer), mode, bytes);
}

TUTTI_EXPORT void setbuffer(std::FILE* stream, char* buffer, std::size_t bytes) noexcept {
  (void)setvbuf(stream, buffer, buffer != nullptr ? _IOFBF : _IONBF, bytes);
}

TUTTI_EXPORT void setbuf(std::FILE* stream, char* buffer) noexcept {
  setbuffer(stream, buffer, BUFSIZ);
}

// std::ios_base::sync_with_stdio, which would destroy the buffers of the other ranks' streams.
TUTTI_EXPORT bool sync_with_stdio(bool wanted) asm("_ZNSt8ios_base15sync_with_stdioEb");
TUTTI_EXPORT bool sync_with_stdio(bool wanted) {
  if (is_light_rank_running()) return true;
  static constinit std::atomic<void*> found;
  return reinterpret_cast<bool (*)(bool)>(
      next_definition(found, "_ZNSt8ios_base15sync_with_stdioEb"))(wanted);
}

TUTTI_EXPORT void _gfortran_st_open(UnitArguments* arguments) {
  if (is_light_rank_running() && (arguments->flags & UnitArguments::wants_new_unit) == 0) {
    const int holder = unit_holders().try_emplace(arguments->unit, fibers->running()).first->second;
    if (holder != fibers->running()) {
      fibers->refuse(fmt::format("opens Fortran's unit {} while rank {} has it open",
                                 arguments->unit, holder));
    }
  }
  static constinit std::atomic<void*> found;
  reinterpret_cast<UnitFunction*>(next_definition(found, "_gfortran_st_open"))(arguments);
}

TUTTI_EXPORT void _gfortran_st_close(UnitArguments* arguments) {
  if (is_light_rank_running()) {
    // A rank that closes a unit which it has not opened must leave another's alone.
    const auto found = unit_holders().find(arguments->unit);
    if (found != unit_holders().end() && found->second != fibers->running()) return;
    unit_holders().erase(arguments->unit);
  }
  static constinit std::atomic<void*> found;
  reinterpret_cast<UnitFunction*>(next_definition(found, "_gfortran_st_close"))(arguments);
}

// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

}  // namespace tutti::sim

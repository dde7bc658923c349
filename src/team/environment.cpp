#include "team/environment.hpp"

#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <tutti/team/codec.hpp>

#include "team/engine.hpp"

#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#endif

namespace tutti::detail {
namespace {

/// A program that fails must not wait in MPI_Finalize for places that are waiting for it.
void stop_mpi_on_success(int status, void* /*argument*/) {
  if (status == 0) stop_mpi();
}

}  // namespace

void start_mpi() {
  static std::once_flag once;
  std::call_once(once, [] {
    int initialized = 0;
    MPI_Initialized(&initialized);
    if (initialized != 0) return;
    int provided = 0;
    check(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &provided));
    on_exit(stop_mpi_on_success, nullptr);
  });
}

void stop_mpi() {
  int finalized = 0;
  MPI_Finalized(&finalized);
  if (finalized != 0) return;
  Engine::instance().complete_all();
  MPI_Finalize();
}

bool allows_threads() {
  int level = MPI_THREAD_SINGLE;
  check(MPI_Query_thread(&level));
  return level == MPI_THREAD_MULTIPLE;
}

bool is_only_thread() {
#if __has_include(<sys/single_threaded.h>)
  return __libc_single_threaded != 0;
#else
  return false;
#endif
}

MPI_Request start_signal() {
  MPI_Request request = MPI_REQUEST_NULL;
  check(MPI_Grequest_start([](void*, MPI_Status*) -> int { return MPI_SUCCESS; },
                           [](void*) -> int { return MPI_SUCCESS; },
                           [](void*, int) -> int { return MPI_SUCCESS; }, nullptr, &request));
  return request;
}

/// An ELF note. It tells Tutti's reports that this file has frames of a team to look past.
struct FileMark {
  std::uint32_t name_bytes = 6, description_bytes = 0, type = 1;
  std::array<char, 8> name{"Tutti"};
};
[[gnu::used, gnu::section(".note.tutti"), gnu::aligned(4)]] constexpr FileMark file_mark;

MPI_Datatype make_datatype(Count bytes) {
  start_mpi();
  MPI_Datatype type = MPI_DATATYPE_NULL;
  check(MPI_Type_contiguous_c(bytes, MPI_BYTE, &type));
  check(MPI_Type_set_name(type, "tutti::Element"));
  check(MPI_Type_commit(&type));
  return type;
}

MPI_Op make_operation(MPI_User_function_c* function, bool commutative) {
  start_mpi();
  MPI_Op op = MPI_OP_NULL;
  check(MPI_Op_create_c(function, commutative ? 1 : 0, &op));
  return op;
}

void append(Bytes& bytes, const void* data, std::size_t size) {
  const auto* first = static_cast<const std::byte*>(data);
  bytes.insert(bytes.end(), first, first + size);
}

void throw_mpi_error(int code) {
  std::array<char, MPI_MAX_ERROR_STRING> message{};
  int length = 0;
  MPI_Error_string(code, message.data(), &length);
  throw TeamError(message.data());
}

void end_job(const std::string& cause) {
  std::fprintf(stderr, "tutti: %s\n", cause.c_str());
  MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  std::abort();
}

std::string message_of(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& thrown) {
    return thrown.what();
  } catch (...) {
    return "an exception that is no std::exception";
  }
}

}  // namespace tutti::detail

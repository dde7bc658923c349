// The boundary between the templates and the compiled part: one role's call, with its types erased.
#pragma once

#include <mpi.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <exception>
#include <memory>
#include <string>
#include <typeinfo>
#include <utility>
#include <vector>

namespace tutti::detail {

using Count = MPI_Count;

enum class Kind : std::uint8_t {
  barrier,
  bcast,
  scatter,
  gather,
  allgather,
  alltoall,
  reduce,
  allreduce,
  scan,
  exscan,
  split
};

enum class Family : std::uint8_t {
  other,
  boolean,
  signed_integer,
  unsigned_integer,
  floating,
  roster
};

/// For --check. Null in a program that is compiled without RTTI.
template <class T>
constexpr const std::type_info* identity_of() {
#ifdef __cpp_rtti
  return &typeid(T);
#else
  return nullptr;
#endif
}

struct Element {
  MPI_Datatype type = MPI_BYTE;
  Count size = 1;
  Family family = Family::other;
  /// Strings and vectors travel as bytes. Then `family` and these describe what is in them.
  std::uint8_t depth = 0;
  std::uint32_t leaf_size = 0;
  const std::type_info* structure = nullptr;  ///< Unless it is a number.
};

/// Before which operations the roles compare their arguments.
enum class Checks : std::uint8_t { usual, none, all };

/// `custom` stands for any callable.
enum class Builtin : std::uint8_t {
  custom,
  sum,
  product,
  min,
  max,
  logical_and,
  logical_or,
  logical_xor,
  bit_and,
  bit_or,
  bit_xor,
  index_of_max,
  index_of_min
};

struct Operator {
  Builtin builtin = Builtin::custom;
  bool commutative = true;
  /// Null for a callable with state, which has the next two members instead.
  MPI_Op handle = MPI_OP_NULL;
  void (*combine)(void* callable, const void* left, void* right, Count count) = nullptr;
  void* callable = nullptr;
  const std::type_info* functor = nullptr;  ///< Of any callable.
};

/// A destination that is made to measure. It is asked only if its role gets a result.
class Receiver {
 public:
  virtual void* make_room(Count elements) = 0;
  virtual void on_filled() {}

 protected:
  ~Receiver() = default;
};

/// A place in the program's code, in the library's own terms.
using Site = std::array<std::uint64_t, 2>;

/// Lengths and counts are in elements.
struct Call {
  Kind kind = Kind::barrier;
  const char* name = "";
  int root = 0;
  /// A `v` form: blocks have the lengths in `send_counts` and `receive_counts`.
  bool varying = false;
  /// Has no root and no length but those in its types, so the roles need not compare arguments.
  bool infallible = false;
  /// The length of every block. In a `v` form, that of the buffer which is not divided by role.
  Count count = 0;
  std::vector<Count> send_counts{};
  std::vector<Count> receive_counts{};
  Element element{};
  Operator op{};
  const void* source = nullptr;
  Count source_length = 0;
  void* destination = nullptr;
  Count destination_length = 0;
  Receiver* receiver = nullptr;  ///< Instead of a destination.
  std::string fault{};           ///< What the caller has already found wrong with its arguments.
  /// Under --check, where the call was made. Another language gives a `line` instead.
  Site site{};
  const char* line = nullptr;
};

struct Membership;

/// One role of one team.
struct Seat {
  Seat() = default;
  Seat(const Seat&) = default;
  /// Leaves `other` as no team, since its raw members are good only while `team` is held.
  Seat(Seat&& other) noexcept { swap(other); }
  Seat& operator=(Seat other) noexcept {
    swap(other);
    return *this;
  }

  void swap(Seat& other) noexcept {
    team.swap(other.team);
    std::swap(direct, other.direct);
    std::swap(unchecked, other.unchecked);
    std::swap(checks, other.checks);
    std::swap(size, other.size);
    std::swap(role, other.role);
    std::swap(slot, other.slot);
  }

  std::shared_ptr<Membership> team{};
  /// The team's communicator if every place has one role, whose rank is then its role.
  MPI_Comm direct = MPI_COMM_NULL;
  MPI_Comm unchecked = MPI_COMM_NULL;     ///< The same, except under --check.
  std::atomic<Checks>* checks = nullptr;  ///< This role's, in `team`.
  int size = 0;
  int role = -1;
  int slot = 0;  ///< Which of this place's roles it is.
};

/// What a split sends. Its destination is a Seat.
struct Choice {
  int color;
  int new_role;
};

/// A call that was started, shared by its future, its `finish` scope and its team.
struct Ticket {
  Call call;
  std::exception_ptr error;  ///< May be read once `done` is set.
  std::atomic<bool> done = false;
  std::atomic<bool> error_was_seen = false;
  bool in_scope = false;
  bool borrows = false;  ///< Whether the call may use memory that the ticket does not own.
  /// Its team, and its number in that team's queue. Good until `done` is set.
  const Membership* team = nullptr;
  std::size_t number = 0;
};

/// Of all the teams of this process. While there is none, a blocking call can go straight to MPI.
extern std::atomic<int> unfinished_operations;

void run(const Seat& seat, Call& call);
void start(const Seat& seat, const std::shared_ptr<Ticket>& ticket);
bool is_done(const Ticket& ticket);
void wait_for(const Ticket& ticket);
/// For a future that is dropped.
void abandon(Ticket& ticket) noexcept;
/// Hands a call to this thread's innermost `finish` scope, and throws if there is none.
void detach(const std::shared_ptr<Ticket>& ticket);
/// A role of this place that has yet to make the same call, or -1.
int absent_role(const Ticket& ticket);

/// Why `counts` cannot divide a buffer of `length` elements among `roles`, or nothing if they can.
std::string fault_in_counts(const std::vector<Count>& counts, int roles, Count length,
                            const char* buffer);
/// Why a source is not one block of `count` elements for each role, or nothing if it is.
std::string fault_in_blocks(Count count, int roles, Count length);

/// Initialises MPI unless the program has, and then also finalises it when the program succeeds.
void start_mpi();
/// Whether the job runs under --check.
bool is_job_checked();
/// Completes what was started, and finalises MPI.
void stop_mpi();
MPI_Datatype make_datatype(Count bytes);
MPI_Op make_operation(MPI_User_function_c* function, bool commutative);
[[noreturn]] void throw_mpi_error(int code);

inline void check(int code) {
  if (code != MPI_SUCCESS) [[unlikely]] {
    throw_mpi_error(code);
  }
}

}  // namespace tutti::detail

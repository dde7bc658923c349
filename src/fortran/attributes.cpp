#include "fortran/attributes.hpp"

#include <memory>
#include <mutex>
#include <set>
#include <tuple>
#include <type_traits>
#include <unordered_map>

#include "fortran/names.hpp"

namespace tutti::fortran {
namespace {

template <class Owner>
struct AttributeCalls;
template <>
struct AttributeCalls<Comm> {
  static constexpr auto create_keyval = MPI_Comm_create_keyval;
  static constexpr auto set = MPI_Comm_set_attr;
  static constexpr auto get = MPI_Comm_get_attr;
  static constexpr int predefined[] = {
      MPI_TAG_UB,          MPI_IO,           MPI_HOST,         MPI_APPNUM,
      MPI_WTIME_IS_GLOBAL, MPI_LASTUSEDCODE, MPI_UNIVERSE_SIZE};
};
template <>
struct AttributeCalls<Datatype> {
  static constexpr auto create_keyval = MPI_Type_create_keyval;
  static constexpr auto set = MPI_Type_set_attr;
  static constexpr auto get = MPI_Type_get_attr;
};
template <>
struct AttributeCalls<Win> {
  static constexpr auto create_keyval = MPI_Win_create_keyval;
  static constexpr auto set = MPI_Win_set_attr;
  static constexpr auto get = MPI_Win_get_attr;
  static constexpr int predefined[] = {MPI_WIN_BASE, MPI_WIN_SIZE, MPI_WIN_DISP_UNIT,
                                       MPI_WIN_CREATE_FLAVOR, MPI_WIN_MODEL};
};

/// The integers that Fortran has set. C holds their addresses, and any other address is C's own.
/// A cell goes with its attribute if Fortran made the key. Otherwise nothing tells when it may.
class Cells {
 public:
  template <class Integer>
  void* add(int keyval, Integer value) {
    auto cell = std::make_unique<Cell>(Cell{value, static_cast<int>(value), keyval});
    void* address = std::is_same_v<Integer, int> ? static_cast<void*>(&cell->narrow) : &cell->wide;
    const std::lock_guard lock(mutex_);
    cells_.emplace(address, std::move(cell));
    return address;
  }

  MPI_Aint read(int keyval, void* address) {
    const std::lock_guard lock(mutex_);
    const Cell* cell = find(keyval, address);
    return cell != nullptr ? cell->wide : reinterpret_cast<MPI_Aint>(address);
  }

  bool holds(int keyval, void* address) {
    const std::lock_guard lock(mutex_);
    return find(keyval, address) != nullptr;
  }

  void erase(int keyval, void* address) {
    const std::lock_guard lock(mutex_);
    if (find(keyval, address) != nullptr) cells_.erase(address);
  }

 private:
  struct Cell {
    MPI_Aint wide;
    int narrow;
    int keyval;
  };

  const Cell* find(int keyval, void* address) const {
    const auto found = cells_.find(address);
    return found != cells_.end() && found->second->keyval == keyval ? found->second.get() : nullptr;
  }

  std::mutex mutex_;
  std::unordered_map<void*, std::unique_ptr<Cell>> cells_;
};

/// Never destroyed, as an exit handler may finalise MPI.
Cells& cells() {
  static auto* const only = new Cells;
  return *only;
}

/// The copy callback, the delete callback and the extra state.
using KeyCallbacks = std::tuple<Procedure*, Procedure*, MPI_Aint>;

/// A key may outlive MPI_Comm_free_keyval, so these stay, once for each combination.
void* keep_callbacks(const KeyCallbacks& callbacks) {
  static std::mutex mutex;
  static auto* const kept = new std::set<KeyCallbacks>;
  const std::lock_guard lock(mutex);
  return const_cast<KeyCallbacks*>(&*kept->insert(callbacks).first);
}

template <class Owner, class Integer>
int copy_attribute(typename Owner::C owner, int keyval, void* state, void* value, void* copy,
                   int* flag) {
  using Function = void(int*, int*, Integer*, Integer*, Integer*, int*, int*);
  const auto& [function, unused, extra_state] = *static_cast<const KeyCallbacks*>(state);
  const auto original = static_cast<Integer>(cells().read(keyval, value));
  // Copies, as the callback gets their addresses.
  int handle = Owner::to_fortran(owner);
  int key = keyval;
  auto extra = static_cast<Integer>(extra_state);
  Integer in = original;
  Integer out = 0;
  int code = MPI_SUCCESS;
  *flag = 0;
  reinterpret_cast<Function*>(function)(&handle, &key, &extra, &in, &out, flag, &code);
  if (code != MPI_SUCCESS || *flag == 0) return code;
  // A pointer from C that is copied as it is stays a pointer.
  const bool is_pointer = out == original && !cells().holds(keyval, value);
  *static_cast<void**>(copy) = is_pointer ? value : cells().add(keyval, out);
  return code;
}

template <class Owner, class Integer>
int delete_attribute(typename Owner::C owner, int keyval, void* value, void* state) {
  using Function = void(int*, int*, Integer*, Integer*, int*);
  const auto& [unused, function, extra_state] = *static_cast<const KeyCallbacks*>(state);
  int handle = Owner::to_fortran(owner);
  int key = keyval;
  auto extra = static_cast<Integer>(extra_state);
  auto integer = static_cast<Integer>(cells().read(keyval, value));
  int code = MPI_SUCCESS;
  reinterpret_cast<Function*>(function)(&handle, &key, &integer, &extra, &code);
  if (code == MPI_SUCCESS) cells().erase(keyval, value);
  return code;
}

template <class Owner>
bool is_predefined(int c_keyval) {
  if constexpr (!std::is_same_v<Owner, Datatype>) {
    for (const int key : AttributeCalls<Owner>::predefined) {
      if (key == c_keyval) return true;
    }
  }
  return false;
}

MPI_Aint predefined_value(int c_keyval, void* value) {
  if (c_keyval == MPI_WIN_BASE) return reinterpret_cast<MPI_Aint>(value);
  return c_keyval == MPI_WIN_SIZE ? *static_cast<MPI_Aint*>(value) : *static_cast<int*>(value);
}

}  // namespace

template <class Owner, class Integer>
int Attributes<Owner, Integer>::create_keyval(Procedure* copy, Procedure* erase, int* keyval,
                                              Integer extra_state) {
  return AttributeCalls<Owner>::create_keyval(copy_attribute<Owner, Integer>,
                                              delete_attribute<Owner, Integer>, keyval,
                                              keep_callbacks({copy, erase, extra_state}));
}

template <class Owner, class Integer>
int Attributes<Owner, Integer>::set(typename Owner::C owner, int keyval, Integer value) {
  void* cell = cells().add(keyval, value);
  const int code = AttributeCalls<Owner>::set(owner, keyval, cell);
  if (code != MPI_SUCCESS) cells().erase(keyval, cell);
  return code;
}

template <class Owner, class Integer>
int Attributes<Owner, Integer>::get(typename Owner::C owner, int keyval, Integer* value,
                                    int* flag) {
  const auto shifted = static_cast<int>(MPI_Count{keyval} - predefined_key_shift);
  const bool predefined = is_predefined<Owner>(shifted);
  void* found = nullptr;
  const int code = AttributeCalls<Owner>::get(owner, predefined ? shifted : keyval, &found, flag);
  if (code != MPI_SUCCESS || *flag == 0) return code;
  *value = static_cast<Integer>(predefined ? predefined_value(shifted, found)
                                           : cells().read(keyval, found));
  return code;
}

template struct Attributes<Comm>;
template struct Attributes<Comm, int>;
template struct Attributes<Datatype>;
template struct Attributes<Win>;

// The predefined callbacks

extern "C" {

void copy_nothing(int*, int*, void*, void*, void*, int* flag, int* ierror) {
  *flag = 0;
  *ierror = MPI_SUCCESS;
}
TUTTI_FORTRAN_NAMES(copy_nothing, mpi_comm_null_copy_fn, MPI_COMM_NULL_COPY_FN);
TUTTI_FORTRAN_NAMES(copy_nothing, mpi_type_null_copy_fn, MPI_TYPE_NULL_COPY_FN);
TUTTI_FORTRAN_NAMES(copy_nothing, mpi_win_null_copy_fn, MPI_WIN_NULL_COPY_FN);
TUTTI_FORTRAN_NAMES(copy_nothing, mpi_null_copy_fn, MPI_NULL_COPY_FN);

void copy_wide(int*, int*, void*, const MPI_Aint* in, MPI_Aint* out, int* flag, int* ierror) {
  *out = *in;
  *flag = 1;
  *ierror = MPI_SUCCESS;
}
TUTTI_FORTRAN_NAMES(copy_wide, mpi_comm_dup_fn, MPI_COMM_DUP_FN);
TUTTI_FORTRAN_NAMES(copy_wide, mpi_type_dup_fn, MPI_TYPE_DUP_FN);
TUTTI_FORTRAN_NAMES(copy_wide, mpi_win_dup_fn, MPI_WIN_DUP_FN);

void copy_narrow(int*, int*, void*, const int* in, int* out, int* flag, int* ierror) {
  *out = *in;
  *flag = 1;
  *ierror = MPI_SUCCESS;
}
TUTTI_FORTRAN_NAMES(copy_narrow, mpi_dup_fn, MPI_DUP_FN);

void delete_nothing(int*, int*, void*, void*, int* ierror) { *ierror = MPI_SUCCESS; }
TUTTI_FORTRAN_NAMES(delete_nothing, mpi_comm_null_delete_fn, MPI_COMM_NULL_DELETE_FN);
TUTTI_FORTRAN_NAMES(delete_nothing, mpi_type_null_delete_fn, MPI_TYPE_NULL_DELETE_FN);
TUTTI_FORTRAN_NAMES(delete_nothing, mpi_win_null_delete_fn, MPI_WIN_NULL_DELETE_FN);
TUTTI_FORTRAN_NAMES(delete_nothing, mpi_null_delete_fn, MPI_NULL_DELETE_FN);

}  // extern "C"

}  // namespace tutti::fortran

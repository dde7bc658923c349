#include "fortran/calls.hpp"

#include <cstring>
#include <string>
#include <utility>
#include <vector>

namespace tutti::fortran {
namespace {

/// Calls `get(room, text)`, which stores a C string and the room that the whole of it needs.
template <class Get>
int get_measured(int* length, Characters target, const int* found, Get get) {
  const int wanted = std::cmp_less(*length, target.length) ? *length : int(target.length);
  int room = wanted > 0 ? wanted + 1 : wanted;
  Scratch<char> text(room);
  const int code = get(&room, text.data());
  if (code != MPI_SUCCESS || *found == 0) return code;
  if (wanted > 0) target.assign(text.data());
  *length = room - 1;
  return code;
}

/// C strings, and the array of their addresses that a null ends.
class Words {
 public:
  void add(Characters word) { words_.emplace_back(word.stripped().first, word.stripped().length); }

  void add_until_blank(Characters first, std::size_t stride) {
    for (std::size_t index = 0; first.element(index).trimmed().length > 0; index += stride) {
      add(first.element(index));
    }
  }

  char** addresses() {
    addresses_.clear();
    for (std::string& word : words_) addresses_.push_back(word.data());
    addresses_.push_back(nullptr);
    return addresses_.data();
  }

 private:
  std::vector<std::string> words_;
  std::vector<char*> addresses_;
};

/// Elsewhere the arrays of a spawn may hold anything.
bool is_root(int root, MPI_Comm comm) {
  int rank = 0;
  return comm != MPI_COMM_NULL && PMPI_Comm_rank(comm, &rank) == MPI_SUCCESS && rank == root;
}

}  // namespace

int info_get(MPI_Info info, const char* key, int length, Characters value, int* flag) {
  if (std::cmp_greater(length, value.length)) length = static_cast<int>(value.length);
  Scratch<char> text(MPI_Count{length} + 1);
  const int code = MPI_Info_get(info, key, length, text.data(), flag);
  if (code == MPI_SUCCESS && *flag != 0) value.assign(text.data());
  return code;
}

int info_get_string(MPI_Info info, const char* key, int* length, Characters value, int* flag) {
  return get_measured(length, value, flag, [&](int* room, char* text) {
    return MPI_Info_get_string(info, key, room, text, flag);
  });
}

int session_get_nth_pset(MPI_Session session, MPI_Info info, int index, int* length,
                         Characters name) {
  const int found = 1;
  return get_measured(length, name, &found, [&](int* room, char* text) {
    return MPI_Session_get_nth_pset(session, info, index, room, text);
  });
}

int comm_spawn(Characters command, Characters arguments, int processes, MPI_Info info, int root,
               MPI_Comm comm, MPI_Comm* children, int* codes) {
  Words words;
  if (arguments.first != sentinels.argv_null && is_root(root, comm)) {
    words.add_until_blank(arguments, 1);
  }
  return MPI_Comm_spawn(String(command.stripped()), words.addresses(), processes, info, root, comm,
                        children, codes);
}

int comm_spawn_multiple(int count, Characters commands, Characters arguments, int* processes,
                        int* infos, int root, MPI_Comm comm, MPI_Comm* children, int* codes) {
  const int known = count > 0 && is_root(root, comm) ? count : 0;
  Words programs;
  std::vector<Words> lines(static_cast<std::size_t>(known));
  std::vector<char**> line_addresses;
  for (std::size_t index = 0; index < lines.size(); ++index) {
    programs.add(commands.element(index));
    // A command's arguments are a row, and Fortran stores by column.
    if (arguments.first != sentinels.argvs_null) {
      lines[index].add_until_blank(arguments.element(index), lines.size());
    }
    line_addresses.push_back(lines[index].addresses());
  }
  return MPI_Comm_spawn_multiple(count, programs.addresses(), line_addresses.data(), processes,
                                 Handles<Info>(infos, known), root, comm, children, codes);
}

int narrow_address(void* location, int* address) {
  MPI_Aint wide = 0;
  const int code = MPI_Address(location, &wide);
  *address = static_cast<int>(wide);
  return code;
}

int copy_status(const int* from, int* to) {
  std::memcpy(to, from, sizeof(MPI_Status));
  return MPI_SUCCESS;
}

}  // namespace tutti::fortran

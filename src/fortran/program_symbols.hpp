#pragma once

#include <link.h>

#include <span>
#include <string_view>

// The names in the main program, as opposed to its libraries.

namespace tutti::fortran {

/// Whether it imports or exports a name that `matches`. This reads no file.
bool program_links_by(bool (*matches)(std::string_view name));

/// The symbol table in the program's file. It is empty if the program is stripped.
class ProgramSymbols {
 public:
  /// Stays empty unless it `is_wanted`.
  explicit ProgramSymbols(bool is_wanted);
  ProgramSymbols(const ProgramSymbols&) = delete;
  ~ProgramSymbols();

  /// Null if there is none.
  void* find_variable(std::string_view name) const;

 private:
  /// Empty if they are not all in the file.
  template <class T>
  std::span<const T> items_at(std::size_t offset, std::size_t count) const;

  std::span<char> file_;
  std::span<const ElfW(Sym)> symbols_;
  std::string_view names_;
};

}  // namespace tutti::fortran

#pragma once

#include <link.h>

#include <cstdint>
#include <span>
#include <vector>

namespace tutti::sim {

using Bytes = std::span<std::byte>;

/// The program's file, as the loader has mapped it into this process.
class Executable {
 public:
  Executable();

  bool contains(const void* address) const;
  /// Its variables: what is writable, but for the loader's tables and the objects of shared
  /// libraries that the linker has moved here, such as `stdout` and `std::cout`.
  std::vector<Bytes> globals() const;

  void run_constructors(int count, char** words, char** environment) const;
  void run_destructors() const;
  /// Keeps the loader from running them too, when the process ends.
  void hide_destructors();

 private:
  ElfW(Dyn) * entry(ElfW(Sxword) tag) const;
  std::uintptr_t number(ElfW(Sxword) tag) const;
  template <class T>
  T* address(ElfW(Sxword) tag) const;
  std::vector<Bytes> shared_parts() const;

  std::uintptr_t base_ = 0;
  std::span<const ElfW(Phdr)> segments_;
  ElfW(Dyn) * dynamic_ = nullptr;
  std::span<void (*const)()> destructors_;
};

/// The calling thread's `thread_local` variables of the file that holds `address`. May be empty.
Bytes thread_locals_of(const void* address);

}  // namespace tutti::sim

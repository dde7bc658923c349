#include "sim/light/executable.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <ranges>

#include "os/descriptor.hpp"

namespace tutti::sim {
namespace {

#if defined(__x86_64__)
constexpr unsigned copy_relocation = R_X86_64_COPY;
#elif defined(__aarch64__)
constexpr unsigned copy_relocation = R_AARCH64_COPY;
#elif defined(__powerpc64__)
constexpr unsigned copy_relocation = R_PPC64_COPY;
#else
constexpr unsigned copy_relocation = R_RISCV_COPY;
#endif

/// The table of functions starts with the loader's own entries.
constexpr std::size_t reserved_function_entries = 3;

Bytes bytes_at(std::uintptr_t start, std::size_t size) {
  return {std::bit_cast<std::byte*>(start), size};
}

bool is_loaded_from(std::uintptr_t base, std::span<const ElfW(Phdr)> segments,
                    const void* address) {
  return std::ranges::any_of(segments, [&](const ElfW(Phdr) & segment) {
    return segment.p_type == PT_LOAD &&
           std::bit_cast<std::uintptr_t>(address) - base - segment.p_vaddr < segment.p_memsz;
  });
}

}  // namespace

Executable::Executable() {
  // The loader lists the program first.
  dl_iterate_phdr(
      [](dl_phdr_info* file, std::size_t /*size*/, void* self) {
        static_cast<Executable*>(self)->base_ = file->dlpi_addr;
        static_cast<Executable*>(self)->segments_ = {file->dlpi_phdr, file->dlpi_phnum};
        return 1;
      },
      this);
  dynamic_ = std::bit_cast<ElfW(Dyn)*>(
      base_ + std::ranges::find(segments_, PT_DYNAMIC, &ElfW(Phdr)::p_type)->p_vaddr);
  destructors_ = {address<void (*const)()>(DT_FINI_ARRAY), number(DT_FINI_ARRAYSZ) / sizeof(void*)};
}

ElfW(Dyn) * Executable::entry(ElfW(Sxword) tag) const {
  for (ElfW(Dyn)* entry = dynamic_; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == tag) return entry;
  }
  return nullptr;
}

std::uintptr_t Executable::number(ElfW(Sxword) tag) const {
  const ElfW(Dyn)* found = entry(tag);
  return found != nullptr ? found->d_un.d_val : 0;
}

// The loader adds the base to some entries, and not to others.
template <class T>
T* Executable::address(ElfW(Sxword) tag) const {
  const std::uintptr_t value = number(tag);
  return std::bit_cast<T*>(value == 0 || value >= base_ ? value : base_ + value);
}

bool Executable::contains(const void* address) const {
  return is_loaded_from(base_, segments_, address);
}

std::vector<Bytes> Executable::shared_parts() const {
  std::vector<Bytes> parts;
  for (const ElfW(Phdr) & segment : segments_) {
    if (segment.p_type == PT_GNU_RELRO || segment.p_type == PT_DYNAMIC)
      parts.push_back(bytes_at(base_ + segment.p_vaddr, segment.p_memsz));
  }
  if (const std::size_t functions = number(DT_PLTRELSZ) / sizeof(ElfW(Rela)); functions > 0) {
    parts.emplace_back(address<std::byte>(DT_PLTGOT),
                       (reserved_function_entries + functions) * sizeof(void*));
  }
  const auto* symbols = address<const ElfW(Sym)>(DT_SYMTAB);
  for (const ElfW(Rela) & relocation :
       std::span(address<const ElfW(Rela)>(DT_RELA), number(DT_RELASZ) / sizeof(ElfW(Rela)))) {
    if (ELF64_R_TYPE(relocation.r_info) != copy_relocation) continue;
    parts.push_back(
        bytes_at(base_ + relocation.r_offset, symbols[ELF64_R_SYM(relocation.r_info)].st_size));
  }
  std::ranges::sort(parts, {}, &Bytes::data);
  return parts;
}

std::vector<Bytes> Executable::globals() const {
  const std::vector<Bytes> shared = shared_parts();
  std::vector<Bytes> globals;
  for (const ElfW(Phdr) & segment : segments_) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) == 0) continue;
    std::byte* next = std::bit_cast<std::byte*>(base_ + segment.p_vaddr);
    std::byte* const end = next + segment.p_memsz;
    for (const Bytes part : shared) {
      if (part.data() >= end) break;
      if (part.data() > next) globals.emplace_back(next, part.data());
      next = std::max(next, part.data() + part.size());
    }
    if (next < end) globals.emplace_back(next, end);
  }
  return globals;
}

void Executable::run_constructors(int count, char** words, char** environment) const {
  using Constructor = void(int, char**, char**);
  if (auto* first = address<Constructor>(DT_INIT)) first(count, words, environment);
  for (Constructor* constructor : std::span(address<Constructor* const>(DT_INIT_ARRAY),
                                            number(DT_INIT_ARRAYSZ) / sizeof(void*))) {
    constructor(count, words, environment);
  }
}

void Executable::run_destructors() const {
  for (std::size_t left = destructors_.size(); left > 0; --left) destructors_[left - 1]();
}

void Executable::hide_destructors() {
  ElfW(Dyn)* size = entry(DT_FINI_ARRAYSZ);
  if (size == nullptr) return;
  const auto page = static_cast<std::uintptr_t>(getpagesize());
  const auto place = std::bit_cast<std::uintptr_t>(&size->d_un);
  if (mprotect(std::bit_cast<void*>(place - place % page), page, PROT_READ | PROT_WRITE) != 0) {
    os::fail_to("take over the program's destructors");
  }
  size->d_un.d_val = 0;
}

Bytes thread_locals_of(const void* address) {
  struct Search {
    const void* address;
    Bytes found;
  } wanted{address, {}};
  dl_iterate_phdr(
      [](dl_phdr_info* file, std::size_t /*size*/, void* state) {
        Search& search = *static_cast<Search*>(state);
        const std::span segments(file->dlpi_phdr, file->dlpi_phnum);
        if (!is_loaded_from(file->dlpi_addr, segments, search.address)) return 0;
        const auto block = std::ranges::find(segments, PT_TLS, &ElfW(Phdr)::p_type);
        if (block != segments.end() && file->dlpi_tls_data != nullptr)
          search.found = {static_cast<std::byte*>(file->dlpi_tls_data), block->p_memsz};
        return 1;
      },
      &wanted);
  return wanted.found;
}

}  // namespace tutti::sim

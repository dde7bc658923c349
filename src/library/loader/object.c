#include "object.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "bare.h"

/// The linker's name for this module's own header.
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));

static void note_table(Object* object, ElfW(Sxword) tag, const void* address) {
  if (tag == DT_SYMTAB) object->symbols = address;
  if (tag == DT_STRTAB) object->names = address;
  if (tag == DT_GNU_HASH) object->gnu_hash = address;
  if (tag == DT_HASH) object->old_hash = address;
}

Object loaded_object(const struct link_map* map) {
  Object object = {.dynamic = map->l_ld};
  for (const ElfW(Dyn)* entry = map->l_ld; entry != NULL && entry->d_tag != DT_NULL; ++entry) {
    // The loader relocates these unless the section is read-only, as the vDSO's is.
    const ElfW(Addr) given = entry->d_un.d_ptr;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): ELF has addresses as numbers.
    const void* address = (const void*)(given < map->l_addr ? given + map->l_addr : given);
    note_table(&object, entry->d_tag, address);
  }
  return object;
}

static const ElfW(Phdr) * segments_of(const ElfW(Ehdr) * header) {
  return (const void*)((const char*)header + header->e_phoff);
}

static const void* place_in_file(const ElfW(Ehdr) * header, ElfW(Addr) address) {
  for (int index = 0; index < header->e_phnum; ++index) {
    const ElfW(Phdr)* segment = &segments_of(header)[index];
    if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz) {
      return (const char*)header + segment->p_offset + (address - segment->p_vaddr);
    }
  }
  return NULL;
}

/// Beyond these checks a file is trusted, as the loader trusts it.
static const ElfW(Dyn) * dynamic_section_in(const ElfW(Ehdr) * header, size_t bytes) {
  for (int index = 0; index <= EI_DATA; ++index) {
    if (header->e_ident[index] != __ehdr_start.e_ident[index]) return NULL;
  }
  if (header->e_type != ET_DYN || header->e_machine != __ehdr_start.e_machine ||
      header->e_phoff > bytes || header->e_phnum * sizeof(ElfW(Phdr)) > bytes - header->e_phoff) {
    return NULL;
  }
  const ElfW(Dyn)* dynamic = NULL;
  for (int index = 0; index < header->e_phnum; ++index) {
    const ElfW(Phdr)* segment = &segments_of(header)[index];
    if (segment->p_offset > bytes || segment->p_filesz > bytes - segment->p_offset) return NULL;
    if (segment->p_type == PT_DYNAMIC) dynamic = place_in_file(header, segment->p_vaddr);
  }
  return dynamic;
}

bool open_object(const char* path, Object* object) {
  const long file =
      SYSTEM_CALL(SYS_openat, AT_FDCWD, (long)path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return false;
  struct stat status;
  status.st_size = 0;
  SYSTEM_CALL(SYS_fstat, file, (long)&status);
  const size_t bytes = (size_t)status.st_size;
  *object = (Object){.file = bytes >= sizeof(ElfW(Ehdr)) ? map_memory(bytes, file) : NULL,
                     .file_bytes = bytes};
  SYSTEM_CALL(SYS_close, file);
  if (object->file == NULL) return false;
  object->dynamic = dynamic_section_in(object->file, bytes);
  for (const ElfW(Dyn)* entry = object->dynamic; entry != NULL && entry->d_tag != DT_NULL;
       ++entry) {
    note_table(object, entry->d_tag, place_in_file(object->file, entry->d_un.d_ptr));
  }
  if (object->names == NULL) close_object(object);
  return object->names != NULL;
}

void close_object(const Object* object) {
  SYSTEM_CALL(SYS_munmap, (long)object->file, (long)object->file_bytes);
}

const char* text_of(const Object* object, ElfW(Sxword) tag) {
  if (object->names == NULL) return NULL;
  for (const ElfW(Dyn)* entry = object->dynamic; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == tag) return object->names + entry->d_un.d_val;
  }
  return NULL;
}

static bool is_definition(const Object* object, uint32_t index, const char* name) {
  const ElfW(Sym)* symbol = &object->symbols[index];
  return symbol->st_shndx != SHN_UNDEF && equals(object->names + symbol->st_name, name);
}

// The table is four counts, a Bloom filter, the buckets, and a chain whose runs end in an odd word.
static const uint32_t* buckets_of(const Object* object) {
  return object->gnu_hash + 4 + object->gnu_hash[2] * (sizeof(ElfW(Addr)) / 4);
}

static bool is_in_gnu_hash(const Object* object, const char* name) {
  uint32_t hash = 5381;
  for (const char* letter = name; *letter != '\0'; ++letter) hash = hash * 33 + (uint8_t)*letter;
  const uint32_t bucket_count = object->gnu_hash[0];
  const uint32_t first_hashed = object->gnu_hash[1];
  const uint32_t* buckets = buckets_of(object);
  uint32_t index = bucket_count > 0 ? buckets[hash % bucket_count] : 0;
  if (index == 0) return false;
  for (; !is_definition(object, index, name); ++index) {
    if ((buckets[bucket_count + index - first_hashed] & 1) != 0) return false;
  }
  return true;
}

bool defines(const Object* object, const char* name) {
  if (object->symbols == NULL || object->names == NULL) return false;
  if (object->gnu_hash != NULL) return is_in_gnu_hash(object, name);
  for (uint32_t index = 0; object->old_hash != NULL && index < object->old_hash[1]; ++index) {
    if (is_definition(object, index, name)) return true;
  }
  return false;
}

static uint32_t symbol_count(const Object* object) {
  if (object->gnu_hash == NULL) return object->old_hash != NULL ? object->old_hash[1] : 0;
  const uint32_t bucket_count = object->gnu_hash[0];
  const uint32_t first_hashed = object->gnu_hash[1];
  const uint32_t* buckets = buckets_of(object);
  uint32_t last = 0;
  for (uint32_t index = 0; index < bucket_count; ++index) {
    if (buckets[index] > last) last = buckets[index];
  }
  if (last == 0) return first_hashed;
  while ((buckets[bucket_count + last - first_hashed] & 1) == 0) ++last;
  return last + 1;
}

bool defines_function(const Object* object, const char* prefix) {
  for (uint32_t index = 1, count = symbol_count(object); index < count; ++index) {
    const ElfW(Sym)* symbol = &object->symbols[index];
    if (symbol->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
        after(object->names + symbol->st_name, prefix) != NULL) {
      return true;
    }
  }
  return false;
}

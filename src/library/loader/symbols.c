#include "symbols.h"

#include <stdint.h>

#include "bare.h"

typedef struct {
  const ElfW(Sym) * symbols;
  const char* names;
  const uint32_t* gnu_hash;
  const uint32_t* old_hash;
} Tables;

static Tables tables_of(const struct link_map* object) {
  Tables tables = {NULL, NULL, NULL, NULL};
  for (const ElfW(Dyn)* entry = object->l_ld; entry != NULL && entry->d_tag != DT_NULL; ++entry) {
    // The loader relocates these unless the section is read-only, as the vDSO's is.
    const ElfW(Addr) given = entry->d_un.d_ptr;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): ELF has addresses as numbers.
    const void* address = (const void*)(given < object->l_addr ? given + object->l_addr : given);
    if (entry->d_tag == DT_SYMTAB) tables.symbols = address;
    if (entry->d_tag == DT_STRTAB) tables.names = address;
    if (entry->d_tag == DT_GNU_HASH) tables.gnu_hash = address;
    if (entry->d_tag == DT_HASH) tables.old_hash = address;
  }
  return tables;
}

static bool is_definition(const Tables* tables, uint32_t index, const char* name) {
  const ElfW(Sym)* symbol = &tables->symbols[index];
  return symbol->st_shndx != SHN_UNDEF && equals(tables->names + symbol->st_name, name);
}

// The table is four counts, a Bloom filter, the buckets, and a chain whose runs end in an odd word.
static bool is_in_gnu_hash(const Tables* tables, const char* name) {
  uint32_t hash = 5381;
  for (const char* letter = name; *letter != '\0'; ++letter) hash = hash * 33 + (uint8_t)*letter;
  const uint32_t bucket_count = tables->gnu_hash[0];
  const uint32_t first_hashed = tables->gnu_hash[1];
  const uint32_t* buckets = tables->gnu_hash + 4 + tables->gnu_hash[2] * (sizeof(ElfW(Addr)) / 4);
  uint32_t index = bucket_count > 0 ? buckets[hash % bucket_count] : 0;
  if (index == 0) return false;
  for (; !is_definition(tables, index, name); ++index) {
    if ((buckets[bucket_count + index - first_hashed] & 1) != 0) return false;
  }
  return true;
}

bool defines(const struct link_map* object, const char* name) {
  const Tables tables = tables_of(object);
  if (tables.symbols == NULL || tables.names == NULL) return false;
  if (tables.gnu_hash != NULL) return is_in_gnu_hash(&tables, name);
  for (uint32_t index = 0; tables.old_hash != NULL && index < tables.old_hash[1]; ++index) {
    if (is_definition(&tables, index, name)) return true;
  }
  return false;
}

// What an ELF object's dynamic section says, whether the object is loaded or still a file.
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
  const ElfW(Dyn) * dynamic;
  const ElfW(Sym) * symbols;
  const char* names;
  const uint32_t* gnu_hash;
  const uint32_t* old_hash;
  const void* file;  ///< The mapping of one that is not loaded.
  size_t file_bytes;
} Object;

Object loaded_object(const struct link_map* map);
/// False if the file is missing, or is no shared library for this processor.
bool open_object(const char* path, Object* object);
void close_object(const Object* object);

/// The first entry with a tag such as DT_SONAME, or null.
const char* text_of(const Object* object, ElfW(Sxword) tag);
/// Whether it exports the symbol itself.
bool defines(const Object* object, const char* name);
/// Whether it exports a function whose name starts so.
bool defines_function(const Object* object, const char* prefix);

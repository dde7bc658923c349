#pragma once

#include <string>
#include <string_view>

namespace tutti::host {

/// The folder of libmpi_abi, as the loader resolved it, so it holds even after the program has
/// changed its own. Empty in a program that has Tutti linked in statically.
std::string library_folder();

/// Loads FOLDER/tutti/libtutti_NAME.so for good, and returns the address of its `symbol`. The
/// process's signal handlers stay as they were. Throws an Error with the loader's reason.
void* load_module(const std::string& folder, std::string_view name, const char* symbol);

}  // namespace tutti::host

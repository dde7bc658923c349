#pragma once

#include "front/entry.hpp"
#include "io/file.hpp"

namespace tutti::front {

/// An Entry with the conversions of api/kinds/files.toml.
template <class Abi>
class FileEntry : public Entry<Abi> {
 public:
  using Entry<Abi>::Entry;

  io::File& read_file(Named<typename Abi::File> handle) {
    auto& found = this->template read<io::File>(handle);
    this->report_to(&found);
    return found;
  }
};

}  // namespace tutti::front

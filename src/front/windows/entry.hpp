#pragma once

#include "front/entry.hpp"
#include "rma/window.hpp"

namespace tutti::front {

/// An Entry with the conversions of api/kinds/windows.toml.
template <class Abi>
class WindowEntry : public Entry<Abi> {
 public:
  using Entry<Abi>::Entry;

  rma::Window& read_win(Named<typename Abi::Win> handle) {
    auto& found = this->template read<rma::Window>(handle);
    this->report_to(&found);
    return found;
  }
};

}  // namespace tutti::front

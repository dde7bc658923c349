#include "comm/hints.hpp"

#include <array>

namespace tutti::comm {
namespace {

struct Key {
  std::string_view name;
  bool Hints::*flag;
};

constexpr std::array keys{
    Key{"mpi_assert_no_any_tag", &Hints::no_any_tag},
    Key{"mpi_assert_no_any_source", &Hints::no_any_source},
    Key{"mpi_assert_exact_length", &Hints::exact_length},
    Key{"mpi_assert_allow_overtaking", &Hints::allow_overtaking},
    Key{"mpi_assert_strict_persistent_collective_ordering",
        &Hints::strict_persistent_collective_ordering},
};

/// The standard has spaces around a boolean ignored.
std::string_view trimmed(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

}  // namespace

void Hints::update(const Info* info) {
  if (info == nullptr) return;
  for (const Key& key : keys) {
    const std::string_view value = trimmed(info->find(key.name).value_or(""));
    if (value == "true" || value == "false") this->*key.flag = value == "true";
  }
}

Ref<Info> Hints::to_info() const {
  Ref<Info> info = make_ref<Info>();
  for (const Key& key : keys) info->set(key.name, this->*key.flag ? "true" : "false");
  return info;
}

}  // namespace tutti::comm

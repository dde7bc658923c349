#include "check/digest.hpp"

#include <fmt/core.h>

#include <span>
#include <unordered_map>

#include "datatype/signature.hpp"

namespace tutti::check {
namespace {

using datatype::Basic;
using datatype::Datatype;

constexpr std::uint64_t modulus = (std::uint64_t{1} << 61) - 1;
constexpr std::uint64_t hash_base = 0x0e37'79b9'7f4a'7c15;

std::uint64_t multiply_and_add(std::uint64_t left, std::uint64_t right, std::uint64_t added) {
  const __uint128_t whole = static_cast<__uint128_t>(left) * right + added;
  const std::uint64_t folded =
      (static_cast<std::uint64_t>(whole) & modulus) + static_cast<std::uint64_t>(whole >> 61);
  return folded >= modulus ? folded - modulus : folded;
}

/// Types share their parts, so each is digested once.
class Digester {
 public:
  Digest element(const Datatype& type) {
    if (type.size() == 0) return {};
    if (const std::optional<Basic> basic = type.basic()) {
      return Digest::of(*basic).repeated(type.size() / info(*basic).size);
    }
    if (const auto known = known_.find(&type); known != known_.end()) return known->second;
    Digest digest;
    for (std::size_t index = 0; index < type.contents().types.size(); ++index) {
      const datatype::SignatureBlock block = block_of(type, index);
      digest.append(element(block.type).repeated(block.length));
    }
    return known_[&type] = digest;
  }

  Digest prefix(const Datatype& type, Count bytes) {
    if (type.size() == 0) return {};
    if (const std::optional<Basic> basic = type.basic()) return prefix(*basic, bytes);
    Digest digest = element(type).repeated(bytes / type.size());
    for (std::size_t index = 0; digest.bytes() < bytes; ++index) {
      const datatype::SignatureBlock block = block_of(type, index);
      const Count left = bytes - digest.bytes();
      if (block.length * block.type.size() > left) {
        digest.append(prefix(block.type, left));
        break;
      }
      digest.append(element(block.type).repeated(block.length));
    }
    return digest;
  }

 private:
  static Digest prefix(Basic basic, Count bytes) {
    Digest digest = Digest::of(basic).repeated(bytes / info(basic).size);
    if (info(basic).category == datatype::Category::pair &&
        bytes - digest.bytes() >= info(members(basic).value).size) {
      digest.append(Digest::of(members(basic).value));
    }
    return digest;
  }

  std::unordered_map<const Datatype*, Digest> known_;
};

}  // namespace

Digest Digest::of(const Datatype& type, Count count) {
  return Digester().element(type).repeated(count);
}

Digest Digest::of_prefix(const Datatype& type, Count bytes) {
  return Digester().prefix(type, bytes);
}

Digest Digest::of(Basic basic) {
  if (info(basic).category == datatype::Category::pair) {
    Digest pair = of(members(basic).value);
    pair.append(of(members(basic).index));
    return pair;
  }
  Digest digest;
  digest.hash_ = static_cast<std::uint64_t>(basic) + 1;
  digest.power_ = hash_base;
  digest.bytes_ = info(basic).size;
  digest.has_packed_ = basic == Basic::packed ? 1 : 0;
  digest.head_[digest.stretches_++] = {static_cast<Count>(basic), 1};
  return digest;
}

void Digest::append(const Digest& next) {
  hash_ = multiply_and_add(hash_, next.power_, next.hash_);
  power_ = multiply_and_add(power_, next.power_, 0);
  bytes_ += next.bytes_;
  has_packed_ |= next.has_packed_;
  for (const Stretch& stretch : std::span(next.head_).first(next.stretches_)) {
    if (is_cut_ != 0) break;
    if (stretches_ > 0 && head_[stretches_ - 1].basic == stretch.basic) {
      head_[stretches_ - 1].length += stretch.length;
    } else if (stretches_ < head_.size()) {
      head_[stretches_++] = stretch;
    } else {
      is_cut_ = 1;
    }
  }
  is_cut_ |= next.is_cut_;
}

Digest Digest::repeated(Count count) const {
  if (count == 1) return *this;
  Digest whole;
  for (Digest doubled = *this; count > 0; count /= 2) {
    if (count % 2 == 1) whole.append(doubled);
    if (count > 1) doubled.append(Digest(doubled));
  }
  return whole;
}

bool Digest::matches(const Digest& other) const {
  return bytes_ == other.bytes_ && (hash_ == other.hash_ || has_packed() || other.has_packed());
}

std::string Digest::text() const {
  if (stretches_ == 0) return "no data";
  std::string text;
  for (const auto [basic, length] : std::span(head_).first(stretches_)) {
    text += fmt::format("{}{}{}", text.empty() ? "" : ", ",
                        length > 1 || stretches_ == 1 ? fmt::format("{} x ", length) : "",
                        info(static_cast<Basic>(basic)).name);
  }
  if (is_cut_ != 0) text += fmt::format(", ... ({} bytes)", bytes_);
  return stretches_ > 1 ? fmt::format("{{{}}}", text) : text;
}

}  // namespace tutti::check

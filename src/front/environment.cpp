#include "front/environment.hpp"

#include <bit>
#include <charconv>

namespace tutti::front {
namespace {

/// 1 if there is no such hint, or it is not a power of two.
Count hinted_alignment(const comm::Info* info) {
  const auto hint = info == nullptr ? std::nullopt : info->find("mpi_minimum_memory_alignment");
  if (!hint) return 1;
  std::uint32_t alignment = 0;
  std::from_chars(hint->data(), hint->data() + hint->size(), alignment);
  return std::has_single_bit(alignment) ? alignment : 1;
}

}  // namespace

void abort(Call& call, Named<Token> /*comm*/, int code) {
  // An exit status has eight bits, and 256 must not look like success.
  const int status = code != 0 && (code & 0xff) == 0 ? 1 : code & 0xff;
  call.rank().abort(status, call.name(),
                    fmt::format("the program ends the job with code {}", code));
}

void* alloc_mem(Call& call, Count size, const comm::Info* info) {
  not_negative(Named{size, "size"}, ErrorClass::arg);
  runtime::Rank& rank = call.rank();
  return rank.user_memory().allocate(size, hinted_alignment(info), rank.process_memory());
}

}  // namespace tutti::front

// Lustre's layouts, against bytes that are laid out here by the offsets of its lustre_user.h.

#include "host/files/lustre.hpp"

#include <gtest/gtest.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cstring>
#include <vector>

#include "host/files/posix_files.hpp"

namespace tutti::host::lustre {
namespace {

using Bytes = std::vector<std::byte>;
using Pair = std::pair<Count, Count>;

template <class Number>
void put(Bytes& bytes, std::size_t offset, Number number) {
  std::memcpy(&bytes.at(offset), &number, sizeof number);
}

Bytes plain(Count size, std::uint16_t count, std::uint32_t magic = 0x0BD10BD0,
            std::uint32_t pattern = 1) {
  Bytes bytes(32);
  put(bytes, 0, magic);
  put(bytes, 4, pattern);
  put(bytes, 24, static_cast<std::uint32_t>(size));
  put(bytes, 28, count);
  put(bytes, 30, std::uint16_t{0xffff});
  return bytes;
}

struct Entry {
  Bytes layout;
  std::uint32_t flags = 0x10;
};

Bytes composite(const std::vector<Entry>& entries) {
  Bytes bytes(32 + 48 * entries.size());
  put(bytes, 0, std::uint32_t{0x0BD60BD0});
  put(bytes, 14, static_cast<std::uint16_t>(entries.size()));
  for (std::size_t place = 32; const Entry& entry : entries) {
    put(bytes, place + 4, entry.flags);
    put(bytes, place + 24, static_cast<std::uint32_t>(bytes.size()));
    bytes.insert(bytes.end(), entry.layout.begin(), entry.layout.end());
    bytes.resize(bytes.size() + 24);  // One object.
    place += 48;
  }
  return bytes;
}

Bytes encoded(Count unit, Count factor) {
  Bytes bytes(sizeof(PlainLayout));
  put(bytes, 0, encode({unit, factor}));
  return bytes;
}

Pair pair_of(const platform::Striping& striping) { return {striping.unit, striping.factor}; }

TEST(Lustre, AsksForTheNearestLayoutThatIsAllowed) {
  EXPECT_EQ(encoded(4 * mebibyte, 8), plain(4 * mebibyte, 8));
  EXPECT_EQ(encoded(0, 3), plain(0, 3));
  EXPECT_EQ(encoded(100'000, 0), plain(128 * kibibyte, 0));
  EXPECT_EQ(encoded(mebibyte, platform::Striping::all_servers), plain(mebibyte, 0xffff));
  EXPECT_EQ(encoded(Count{1} << 40, 70'000), plain(0xffff0000, 2000));
}

TEST(Lustre, ReadsPlainLayouts) {
  for (const std::uint32_t magic : {0x0BD10BD0U, 0x0BD30BD0U, 0x0BD50BD0U}) {
    EXPECT_EQ(pair_of(decode(plain(2 * mebibyte, 6, magic))), Pair(2 * mebibyte, 6));
  }
  EXPECT_EQ(pair_of(decode(plain(mebibyte, 6, 0x0BD70BD0))), Pair(0, 0));
}

TEST(Lustre, FindsAUnitThatSuitsEveryComponentWithData) {
  const Entry on_metadata_server{plain(192 * kibibyte, 0, 0x0BD10BD0, 0x100)};
  const Entry unwritten{plain(4 * mebibyte, 0xffff), 0};
  EXPECT_EQ(pair_of(decode(composite(
                {on_metadata_server, {plain(mebibyte, 1)}, {plain(mebibyte, 4)}, unwritten}))),
            Pair(4 * mebibyte, 4));
  EXPECT_EQ(pair_of(decode(composite({{plain(2 * mebibyte, 2)}, {plain(3 * mebibyte, 1)}}))),
            Pair(6 * mebibyte, 2));
  EXPECT_EQ(pair_of(decode(composite({{plain(1023 * mebibyte, 1)}, {plain(8 * mebibyte, 1)}}))),
            Pair(8 * mebibyte, 1));
  for (const std::uint32_t flag : {0x01U, 0x40U, 0x80U}) {
    EXPECT_EQ(pair_of(decode(composite({{plain(mebibyte, 2)}, {plain(7 * mebibyte, 9), flag}}))),
              Pair(mebibyte, 2));
  }
}

TEST(Lustre, ALayoutThatIsCutShortGivesNothing) {
  for (Bytes bytes : {plain(mebibyte, 2), composite({{plain(mebibyte, 2)}})}) {
    for (bytes.resize(bytes.size() == 32 ? 31 : 111); !bytes.empty(); bytes.pop_back()) {
      EXPECT_EQ(pair_of(decode(Bytes(bytes))), Pair(0, 0));
    }
  }
}

/// One file's state on the mock.
struct Server {
  Bytes layout;
  int refusal = 0;
};
Server server;

Pair striping_after_opening(const platform::Opening& opening, Server before) {
  server = std::move(before);
  const auto file =
      PosixFiles().open(testing::TempDir() + "stripes-" + std::to_string(getpid()), opening);
  file->remove();
  return pair_of(file->striping());
}

TEST(Lustre, OnlyANewFileGetsTheStripesThatAreAskedFor) {
  platform::Opening opening{.writes = true, .creates = true, .striping = {2 * mebibyte, 5}};
  EXPECT_EQ(striping_after_opening(opening, {}), Pair(2 * mebibyte, 5));
  EXPECT_EQ(striping_after_opening(opening, {plain(mebibyte, 3)}), Pair(mebibyte, 3));
  opening.must_be_new = true;
  EXPECT_EQ(striping_after_opening(opening, {.layout = {}, .refusal = EACCES}), Pair(mebibyte, 1));
  opening.striping = {};
  EXPECT_EQ(striping_after_opening(opening, {}), Pair(mebibyte, 1));
}

bool has_delayed_layout(int descriptor) { return (fcntl(descriptor, F_GETFL) & O_ASYNC) != 0; }

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the linker's names.
extern "C" {

int __wrap_fstatfs(int /*descriptor*/, struct statfs* system) {
  system->f_type = 0x0BD00BD0;
  return 0;
}

int __wrap_statfs(const char* path, struct statfs* system) {
  return access(path, F_OK) == 0 ? __wrap_fstatfs(-1, system) : -1;
}

int __wrap_ioctl(int descriptor, unsigned long request, const std::byte* layout) {
  EXPECT_EQ(request, 0x4008669aUL);
  errno = !server.layout.empty() || !has_delayed_layout(descriptor) ? EEXIST : server.refusal;
  if (errno != 0) return -1;
  server.layout.assign(layout, layout + 32);
  return 0;
}

ssize_t __wrap_fgetxattr(int /*descriptor*/, const char* name, std::byte* to,
                         std::size_t /*room*/) {
  EXPECT_STREQ(name, "lustre.lov");
  const Bytes layout = server.layout.empty() ? plain(mebibyte, 1) : server.layout;
  std::memcpy(to, layout.data(), layout.size());
  return std::ssize(layout);
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

}  // namespace tutti::host::lustre

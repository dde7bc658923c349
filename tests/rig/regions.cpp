#include "rig/regions.hpp"

#include "base/error.hpp"

namespace tutti::rig {

class FakeRegions::Region final : public platform::Region {
 public:
  explicit Region(FakeRegions& owner) : owner_(owner) {}

  // Filled with rubbish, as nothing may rely on zeros.
  void create(Count bytes) override {
    if (owner_.sharing_ == Sharing::out_of_memory)
      fail(ErrorClass::no_mem, "the rig has no memory");
    block_ = std::make_shared<std::vector<std::byte>>(bytes + page, std::byte{0xa5});
  }
  bool try_send(Address receiver) override {
    if (owner_.scheduler_.one_in(4)) return false;
    owner_.post_[receiver] = block_;
    return true;
  }

  Address listen() override {
    owner_.post_.emplace_back();
    return address_ = owner_.post_.size() - 1;
  }
  void receive() override { block_ = std::move(owner_.post_[address_]); }

  std::byte* map(Count alignment) override {
    if (owner_.sharing_ == Sharing::denied) fail(ErrorClass::other, "the rig denies sharing");
    if (owner_.sharing_ == Sharing::out_of_addresses || alignment > page) {
      fail(ErrorClass::no_mem, "the rig has no address space");
    }
    return block_->data() + (-reinterpret_cast<std::intptr_t>(block_->data()) & (page - 1));
  }
  void end_sharing() override {}

 private:
  static constexpr Count page = 4 * kibibyte;

  FakeRegions& owner_;
  Address address_ = 0;
  std::shared_ptr<std::vector<std::byte>> block_;
};

std::unique_ptr<platform::Region> FakeRegions::open() { return std::make_unique<Region>(*this); }

}  // namespace tutti::rig

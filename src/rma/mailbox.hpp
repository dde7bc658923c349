#pragma once

#include "rma/commands.hpp"

namespace tutti::rma {

/// A rank's WindowArea, for all of its windows: it serves the mailbox in every poll, and lends out
/// the listings and the command buffers. It lives while a window needs it.
class Mailbox final : public Object, message::Activity {
 public:
  static constexpr int none = -1;

  static Ref<Mailbox> of(message::Endpoint& endpoint);
  explicit Mailbox(message::Endpoint& endpoint);
  ~Mailbox() override;

  const LocalNode& node() const { return node_; }
  CommandRunner& runner() { return runner_; }
  CrateExchange& crates() { return crates_; }
  WindowArea& own_area() const { return own_; }
  WindowArea& area(int node_rank) {
    KnownArea& known = known_areas_[static_cast<std::size_t>(node_rank) % known_areas_.size()];
    if (known.node_rank != node_rank) [[unlikely]] {
      known = {node_rank, &map_area(node_rank)};
    }
    return *known.area;
  }

  /// Null if all are in use.
  Listing* add_listing(ContextId window);
  void remove_listing(const Listing& listing);
  /// A neighbour's, which it has added.
  static Listing& find_listing(WindowArea& other, ContextId window);

  /// Returns `none` if all are in use.
  int take_buffer();
  /// Whether one may be held until a flush, and still leave others for the rank's other windows.
  bool has_buffers_to_spare() const {
    unsigned unused = free_buffers_ | abandoned_buffers_;
    unused &= unused - 1;
    return (unused & (unused - 1)) != 0;
  }
  CommandBuffer& buffer(int index) { return own_.buffers[static_cast<std::size_t>(index)]; }
  void give_back(int index) { free_buffers_ |= 1U << index; }
  /// The same, for when its target has served it.
  void give_back_later(int index) { abandoned_buffers_ |= 1U << index; }

  /// Where a short result goes from a buffer.
  struct Fetch {
    std::byte* to;
    std::uint16_t at;
    std::uint16_t bytes;
  };
  /// The buffer's user leaves it empty.
  std::vector<Fetch>& fetches(int index) { return fetches_[static_cast<std::size_t>(index)]; }

  /// Offers one of these buffers. Returns its place in the mailbox, or `none` if that is full.
  int offer(int index, MailboxSlots& slots);
  /// False if the target has taken it.
  bool withdraw(int index, MailboxSlots& slots, int place);
  bool is_served(int index) {
    const std::uint8_t serial = serials_[static_cast<std::size_t>(index)];
    return buffer(index).served.load(std::memory_order_acquire) == serial;
  }

  /// Carries out what the neighbours have offered, as far as it can. True if it got anywhere.
  bool serve() { return has_news() && advance(); }
  /// Whether all offers are served, save those that wait for a fence.
  bool is_served_out() {
    serve();
    return !awaits_guard_;
  }
  /// Follows a change of a listing's `passed_fences`.
  void on_fence();

 private:
  struct KnownArea {
    int node_rank = undefined;
    WindowArea* area = nullptr;
  };

  WindowArea& map_area(int node_rank) const;
  bool has_news() const { return own_.slots.news.load(std::memory_order_relaxed) != 0; }
  bool advance() override;
  void serve_offer(int place);
  void run(CommandBuffer& buffer, WindowArea& origin);

  LocalNode node_;
  WindowArea& own_;
  std::array<KnownArea, 32> known_areas_;  ///< Finding one in the node's memory takes a lock.
  CommandRunner runner_;
  CrateExchange crates_{own_};
  std::array<std::vector<Fetch>, WindowArea::buffer_count> fetches_;
  unsigned free_buffers_ = (1U << WindowArea::buffer_count) - 1;
  unsigned abandoned_buffers_ = 0;
  /// For each buffer, that of the offer that was made last and not withdrawn.
  std::array<std::uint8_t, WindowArea::buffer_count> serials_{};
  unsigned known_serials_ = 0;  ///< The others are read from their buffers, at their first use.
  std::uint32_t awaiting_fence_ = 0;  ///< A bit for each such offer.
  bool awaits_guard_ = false;
};

}  // namespace tutti::rma

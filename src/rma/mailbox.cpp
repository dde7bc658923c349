#include "rma/mailbox.hpp"

#include <algorithm>
#include <bit>

#include "rma/protocol.hpp"
#include "shm/prefetch.hpp"

namespace tutti::rma {

Ref<Mailbox> Mailbox::of(message::Endpoint& endpoint) {
  if (message::Activity* known = endpoint.progress().server()) return static_cast<Mailbox*>(known);
  return make_ref<Mailbox>(endpoint);
}

Mailbox::Mailbox(message::Endpoint& endpoint)
    : node_(endpoint), own_(map_area(node_.own_rank())), runner_(endpoint) {
  endpoint.progress().set_server(this, &own_.slots.news);
}

Mailbox::~Mailbox() { node_.endpoint().progress().set_server(nullptr, nullptr); }

WindowArea& Mailbox::map_area(int node_rank) const {
  return *reinterpret_cast<WindowArea*>(
      node_.endpoint().peers().node_memory().window_area(node_rank));
}

Listing* Mailbox::add_listing(ContextId window) {
  const auto label = std::ranges::find_if(own_.labels, [](const auto& in) { return in == 0; });
  if (label == own_.labels.end()) return nullptr;
  *label = ~window;
  return new (&own_.listings[static_cast<std::size_t>(label - own_.labels.begin())]) Listing;
}

void Mailbox::remove_listing(const Listing& listing) {
  own_.labels[static_cast<std::size_t>(&listing - own_.listings.data())] = 0;
}

Listing& Mailbox::find_listing(WindowArea& other, ContextId window) {
  const auto label =
      std::ranges::find_if(other.labels, [&](const auto& in) { return in == ~window; });
  TUTTI_ASSERT(label != other.labels.end());
  return other.listings[static_cast<std::size_t>(label - other.labels.begin())];
}

// The lowest, so that few are ever touched, and those stay in the cache.
int Mailbox::take_buffer() {
  for (unsigned rest = abandoned_buffers_; rest != 0; rest &= rest - 1) {
    const int index = std::countr_zero(rest);
    if (!is_served(index)) continue;
    abandoned_buffers_ &= ~(1U << index);
    give_back(index);
    break;
  }
  if (free_buffers_ == 0) return none;
  const int index = std::countr_zero(free_buffers_);
  free_buffers_ &= free_buffers_ - 1;
  if ((known_serials_ >> index & 1U) == 0) [[unlikely]] {
    known_serials_ |= 1U << index;
    serials_[static_cast<std::size_t>(index)] = buffer(index).served;
  }
  return index;
}

int Mailbox::offer(int index, MailboxSlots& slots) {
  std::uint8_t& serial = serials_[static_cast<std::size_t>(index)];
  buffer(index).header.serial = static_cast<std::uint8_t>(serial + 1);
  shm::prefetch_for_writing(&slots);
  for (int place = 0; place < MailboxSlots::capacity; ++place) {
    std::atomic<std::uint32_t>& entry = slots.offers[static_cast<std::size_t>(place)];
    std::uint32_t seen = entry.load(std::memory_order_relaxed);
    if (seen == MailboxSlots::empty &&
        entry.compare_exchange_strong(seen, MailboxSlots::offer_of(node_.own_rank(), index))) {
      slots.news.fetch_or(1U << place);
      ++serial;
      return place;
    }
  }
  return none;
}

bool Mailbox::withdraw(int index, MailboxSlots& slots, int place) {
  std::uint32_t offer = MailboxSlots::offer_of(node_.own_rank(), index);
  if (!slots.offers[static_cast<std::size_t>(place)].compare_exchange_strong(offer,
                                                                             MailboxSlots::empty)) {
    return false;
  }
  --serials_[static_cast<std::size_t>(index)];
  node_.wake(slots.sleepers);
  return true;
}

void Mailbox::on_fence() {
  if (awaiting_fence_ != 0) own_.slots.news.fetch_or(std::exchange(awaiting_fence_, 0));
  node_.wake(own_.slots.sleepers);
}

bool Mailbox::advance() {
  MailboxSlots& slots = own_.slots;
  // The commands travel while this rank takes the mailbox's line for itself.
  const int first =
      std::countr_zero(slots.news.load(std::memory_order_relaxed) | MailboxSlots::knock);
  if (first < MailboxSlots::capacity) {
    const std::uint32_t offer =
        slots.offers[static_cast<std::size_t>(first)].load(std::memory_order_relaxed);
    if (offer != MailboxSlots::empty) {
      __builtin_prefetch(
          &area(MailboxSlots::origin_of(offer)).buffers[MailboxSlots::buffer_of(offer)].header);
    }
  }
  std::uint32_t news = slots.news.exchange(0) & ~MailboxSlots::knock;
  slots.rounds.store(slots.rounds.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  awaits_guard_ = false;
  for (; news != 0; news &= news - 1) serve_offer(std::countr_zero(news));
  node_.wake(slots.sleepers);
  return !awaits_guard_;
}

void Mailbox::serve_offer(int place) {
  std::atomic<std::uint32_t>& entry = own_.slots.offers[static_cast<std::size_t>(place)];
  std::uint32_t offer = entry.load(std::memory_order_relaxed);
  if (offer == MailboxSlots::empty ||
      !entry.compare_exchange_strong(offer, offer | MailboxSlots::taken))
    return;
  const int origin = MailboxSlots::origin_of(offer);
  WindowArea& origin_area = area(origin);
  CommandBuffer& commands = origin_area.buffers[MailboxSlots::buffer_of(offer)];
  const CommandBuffer::Header& header = commands.header;
  const auto run = [&] { this->run(commands, origin_area); };
  bool is_done = header.listing->has_passed(header.fences);
  if (!is_done) {
    awaiting_fence_ |= 1U << place;
  } else if (!header.has_updates) {
    run();
  } else if (!node_.try_guarded(header.listing->control, run)) {
    is_done = false;
    awaits_guard_ = true;
    own_.slots.news.fetch_or(1U << place);
  }
  // What cannot be done now is put back, where its origin can still withdraw it.
  entry.store(is_done ? MailboxSlots::empty : offer, std::memory_order_release);
  if (is_done) commands.served.store(header.serial, std::memory_order_release);
  node_.notify(node_.presence(origin));
}

void Mailbox::run(CommandBuffer& buffer, WindowArea& origin) {
  Commands commands{buffer, CrateExchange::find(buffer.header.operand_crate, origin, own_)};
  const Command& first = commands.first();
  const bool is_long = first.bytes > largest_inline;
  if (is_long && first.action == Command::Action::get &&
      buffer.header.first == CommandBuffer::commands_at) {
    commands.result_crate = crates_.take(origin);
  }
  runner_.run_here(commands);
  if (is_long && first.operand != 0) crates_.on_read(origin, commands.operand_crate);
  buffer.result_crate = CrateExchange::number_of(commands.result_crate, origin, own_);
}

}  // namespace tutti::rma

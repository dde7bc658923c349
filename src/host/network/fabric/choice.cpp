#include "host/network/fabric/choice.hpp"

#include <algorithm>
#include <cstring>
#include <functional>
#include <tuple>
#include <vector>

#include "base/error.hpp"
#include "host/bootstrap/system.hpp"

namespace tutti::host::network {
namespace {

/// The oldest release whose manual the link follows. Newer ones then behave as it did.
constexpr std::uint32_t interface_version = FI_VERSION(1, 11);

/// What the link needs, and every demand of a provider that it can meet.
Info make_hints(const Library& library, const std::string& provider) {
  Info hints(library.copy_info(nullptr), library.free_info);
  if (!hints) throw std::bad_alloc();
  hints->caps = FI_MSG | FI_TAGGED | FI_LOCAL_COMM | FI_REMOTE_COMM;
  hints->mode = FI_CONTEXT | FI_CONTEXT2;
  hints->ep_attr->type = FI_EP_RDM;
  fi_domain_attr& domain = *hints->domain_attr;
  domain.mr_mode =
      FI_MR_LOCAL | FI_MR_ENDPOINT | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
  domain.threading = FI_THREAD_DOMAIN;
  domain.resource_mgmt = FI_RM_ENABLED;
  // Otherwise some providers start a thread, which every message then has to wake.
  domain.control_progress = domain.data_progress = FI_PROGRESS_MANUAL;
  if (!provider.empty()) hints->fabric_attr->prov_name = strdup(provider.c_str());
  return hints;
}

Info ask_for(const Library& library, const std::string& provider) {
  fi_info* offers = nullptr;
  const int result = library.get_info(interface_version, nullptr, nullptr, 0,
                                      make_hints(library, provider).get(), &offers);
  if (result != 0 && result != -FI_ENODATA) {
    fail(ErrorClass::other, "libfabric cannot list its providers: {}",
         library.describe_error(-result));
  }
  return {result == 0 ? offers : nullptr, library.free_info};
}

struct Offer {
  const fi_info* info = nullptr;
  SocketAddress address;
  Interface interface;  ///< Has no name for a provider that does not go by IP addresses.

  std::string_view provider() const { return info->fabric_attr->prov_name; }
  std::string_view domain() const { return info->domain_attr->name; }
};

/// In libfabric's order, which puts the best provider first.
std::vector<Offer> list_offers(const fi_info* info, std::span<const Interface> interfaces) {
  std::vector<Offer> offers;
  for (; info != nullptr; info = info->next) {
    Offer& offer = offers.emplace_back(Offer{info, ip_address_of(*info), {}});
    for (const Interface& interface : interfaces) {
      if (interface.address.shares_prefix(offer.address, offer.address.bits())) {
        offer.interface = interface;
      }
    }
  }
  return offers;
}

template <class Describe>
std::string list_of(const std::vector<Offer>& offers, Describe describe) {
  std::vector<std::string> seen;
  std::string list;
  for (const Offer& offer : offers) {
    const std::string entry(describe(offer));
    if (std::ranges::count(seen, entry) == 0) list += (seen.empty() ? "" : ", ") + entry;
    seen.push_back(entry);
  }
  return list.empty() ? "none" : list;
}

/// `word` is the name of an interface or a device, an address, or a subnet.
bool is_named_by(const Offer& offer, std::string_view word) {
  if (word == offer.interface.name || word == offer.domain()) return true;
  const auto subnet = SocketAddress::parse(std::string(take_field(word, '/')));
  const long bits = word.empty() ? subnet.bits() : leading_number(word);
  return bits >= 0 && bits <= subnet.bits() &&
         subnet.shares_prefix(offer.address, static_cast<int>(bits));
}

std::vector<Offer> keep_named(const std::vector<Offer>& offers, const std::string& setting) {
  for (std::string_view rest = setting; !rest.empty();) {
    std::string_view word = take_field(rest, ',');
    while (word.starts_with(' ')) word.remove_prefix(1);
    while (word.ends_with(' ')) word.remove_suffix(1);
    std::vector<Offer> named;
    std::ranges::copy_if(offers, std::back_inserter(named), [&](const Offer& offer) {
      return !word.empty() && is_named_by(offer, word);
    });
    if (!named.empty()) return named;
  }
  fail(ErrorClass::other, "--interface is \"{}\", but this host has only {}", setting,
       list_of(offers, [](const Offer& offer) {
         if (!offer.address) return std::string(offer.domain());
         return fmt::format("{} ({})", offer.interface.name, offer.address.to_string());
       }));
}

auto merit(const Offer& offer, const SocketAddress& reached_at) {
  const Interface& interface = offer.interface;
  return std::tuple(
      !offer.address.is_link_local(), offer.address.shares_prefix(reached_at, reached_at.bits()),
      offer.address.shares_prefix(reached_at, interface.prefix_bits), interface.has_default_route,
      !interface.is_loopback, offer.address.family() == AF_INET);
}

}  // namespace

SocketAddress ip_address_of(const fi_info& info) {
  const bool by_ip = info.addr_format == FI_SOCKADDR || info.addr_format == FI_SOCKADDR_IN ||
                     info.addr_format == FI_SOCKADDR_IN6;
  return SocketAddress::from(by_ip ? info.src_addr : nullptr);
}

Info choose_endpoint(const Library& library, const Wishes& wishes,
                     std::span<const Interface> interfaces) {
  const Info all = ask_for(library, wishes.provider);
  if (!all && wishes.provider.empty()) {
    fail(ErrorClass::other,
         "libfabric has no provider for this host's networks; see `fi_info` and FI_PROVIDER");
  }
  if (!all) {
    fail(ErrorClass::other, "--provider is \"{}\", but the usable ones on this host are: {}",
         wishes.provider,
         list_of(list_offers(ask_for(library, {}).get(), interfaces),
                 std::mem_fn(&Offer::provider)));
  }
  std::vector<Offer> offers = list_offers(all.get(), interfaces);
  if (!wishes.interface.empty()) offers = keep_named(offers, wishes.interface);
  const Offer* best = &offers.front();
  for (const Offer& offer : offers) {
    if (offer.provider() == best->provider() &&
        merit(offer, wishes.reached_at) > merit(*best, wishes.reached_at)) {
      best = &offer;
    }
  }
  Info chosen(library.copy_info(best->info), library.free_info);
  if (!chosen) throw std::bad_alloc();
  return chosen;
}

}  // namespace tutti::host::network

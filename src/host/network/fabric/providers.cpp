#include "host/network/fabric/providers.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "base/error.hpp"

namespace tutti::host::network::fabric {
namespace {

/// The oldest release whose manual the transport follows. Newer ones then behave as it did.
constexpr std::uint32_t interface_version = FI_VERSION(1, 11);
constexpr const char* shared_queue_variable = "FI_OFI_RXM_USE_SRX";

std::string_view core_of(std::string_view provider) {
  return provider.substr(0, provider.find(';'));
}

/// What the transport needs, and every demand of a provider that it can meet.
Info make_hints(const Library& library, const std::string& provider, bool is_one_sided) {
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
  if (is_one_sided) {
    hints->caps |= one_sided_caps;
    hints->tx_attr->op_flags = FI_DELIVERY_COMPLETE;
  }
  if (provider == "efa") {
    // It keeps its registration cache only for a caller that leaves registering to it. It still
    // reaches its own host with no shared-memory path, which would cost it its descriptor.
    domain.mr_mode &= ~FI_MR_LOCAL;
    hints->caps &= ~FI_LOCAL_COMM;
  }
  if (!provider.empty()) hints->fabric_attr->prov_name = strdup(provider.c_str());
  return hints;
}

Info ask_for(const Library& library, const std::string& provider, bool is_one_sided) {
  fi_info* found = nullptr;
  const int result = library.get_info(interface_version, nullptr, nullptr, 0,
                                      make_hints(library, provider, is_one_sided).get(), &found);
  if (result != 0 && result != -FI_ENODATA) {
    fail(ErrorClass::other, "libfabric cannot list its providers: {}",
         library.describe_error(-result));
  }
  return {result == 0 ? found : nullptr, library.free_info};
}

}  // namespace

bool is_rdma(std::string_view provider) {
  return !provider.ends_with("ofi_rxd") &&
         std::ranges::count(ranked_providers, core_of(provider), core_of) != 0;
}

bool runs_on_tcp(std::string_view provider) {
  return core_of(provider) == "tcp" || core_of(provider) == "net";
}

SocketAddress ip_address_in(std::uint32_t address_format, const void* address) {
  const bool is_ip = address_format == FI_SOCKADDR || address_format == FI_SOCKADDR_IN ||
                     address_format == FI_SOCKADDR_IN6;
  return SocketAddress::from(is_ip ? address : nullptr);
}

Info list_endpoints(const Library& library, const std::string& provider) {
  if (is_rdma(provider)) {
    Info found = ask_for(library, provider, true);
    if (found && is_rdma(found->fabric_attr->prov_name)) return found;
  }
  return ask_for(library, provider, false);
}

ProviderVariables::ProviderVariables(int ranks) {
  // ofi_rxm makes 1,024 buffers at a time, both for sending and for receiving. A longer message
  // goes in several of them, and above that limit the receiver's card reads it where it lies.
  set_default("FI_OFI_RXM_BUFFER_SIZE", 2 * kibibyte);
  set_default("FI_OFI_RXM_SAR_LIMIT", 16 * kibibyte);
  set_default("FI_OFI_RXM_EAGER_LIMIT", largest_frame);  // Only on TCP.
  set_default("FI_TCP_MAX_RX_SIZE", 2 * kibibyte);       // The tcp of 2.x makes 1,024 buffers too.
  // A first message waits for this, in microseconds.
  set_default("FI_OFI_RXM_CM_PROGRESS_INTERVAL", 500);
  // Without a shared receive queue, each connection has buffers of its own, and a share of the
  // completion queue. With one, that queue need only hold what the transport has under way.
  const char* users_choice = std::getenv(shared_queue_variable);
  if (users_choice != nullptr && std::string_view(users_choice) != "1") {
    set_default("FI_UNIVERSE_SIZE", std::max(ranks, 16));
    return;
  }
  set_default(shared_queue_variable, 1);
  set_default("FI_OFI_RXM_MSG_RX_SIZE", 512);
  set_default("FI_UNIVERSE_SIZE", std::clamp(ranks, 16, 48));
}

ProviderVariables::~ProviderVariables() {
  for (const std::string& name : set_) unsetenv(name.c_str());
}

void ProviderVariables::set_default(const char* name, std::size_t value) {
  if (std::getenv(name) != nullptr) return;
  if (setenv(name, std::to_string(value).c_str(), 0) == 0) set_.emplace_back(name);
}

bool ProviderVariables::do_without_shared_queue() {
  return std::erase(set_, shared_queue_variable) != 0 && unsetenv(shared_queue_variable) == 0;
}

}  // namespace tutti::host::network::fabric

// Usage: network_stranger PROVIDER PORT...
// Plays a rank of another job that has stale addresses: it sends well-formed messages of libfabric
// to ports on loopback, and prints each port that has taken them all. It stays until it is killed.

#include <arpa/inet.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_tagged.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { most_ports = 16, longest = 16384, lifetime_seconds = 120 };

// Less than a frame's header, a header alone, a header with a packet, and a whole frame.
static const size_t sizes[] = {0, 7, 24, 88, longest};
enum { messages = 2 * sizeof sizes / sizeof *sizes };

static void check(long result) {
  if (result >= 0) return;
  fprintf(stderr, "stranger: %s\n", fi_strerror((int)-result));
  exit(1);
}

typedef struct {
  struct fid_av* peers;
  struct fid_cq* queue;
  struct fid_ep* endpoint;
} Sender;

static Sender open_sender(const char* provider) {
  struct fi_info* hints = fi_allocinfo();
  hints->caps = FI_MSG | FI_TAGGED;
  hints->ep_attr->type = FI_EP_RDM;
  hints->domain_attr->threading = FI_THREAD_DOMAIN;
  hints->domain_attr->control_progress = hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
  hints->fabric_attr->prov_name = strdup(provider);
  struct fi_info* info = NULL;
  check(fi_getinfo(FI_VERSION(1, 11), "127.0.0.1", NULL, FI_SOURCE, hints, &info));
  struct fid_fabric* fabric = NULL;
  struct fid_domain* domain = NULL;
  check(fi_fabric(info->fabric_attr, &fabric, NULL));
  check(fi_domain(fabric, info, &domain, NULL));
  Sender sender = {0};
  check(fi_av_open(domain, &(struct fi_av_attr){.type = FI_AV_TABLE}, &sender.peers, NULL));
  check(fi_cq_open(domain, &(struct fi_cq_attr){.format = FI_CQ_FORMAT_MSG}, &sender.queue, NULL));
  check(fi_endpoint(domain, info, &sender.endpoint, NULL));
  check(fi_ep_bind(sender.endpoint, &sender.peers->fid, 0));
  check(fi_ep_bind(sender.endpoint, &sender.queue->fid, FI_TRANSMIT | FI_RECV));
  check(fi_enable(sender.endpoint));
  return sender;
}

/// Untagged like a frame, or tagged like a delivery. False if the provider has not connected yet.
static int try_send(const Sender* sender, fi_addr_t to, int number) {
  static const char zeros[longest];
  const size_t size = sizes[number / 2];
  return (number % 2 == 0 ? fi_send(sender->endpoint, zeros, size, NULL, to, NULL)
                          : fi_tsend(sender->endpoint, zeros, size, NULL, to, number, NULL)) == 0;
}

int main(int count, char** words) {
  alarm(lifetime_seconds);
  const int ports = count - 2;
  if (ports < 1 || ports > most_ports) return 2;
  const Sender sender = open_sender(words[1]);
  fi_addr_t peers[most_ports];
  for (int port = 0; port < ports; ++port) {
    const struct sockaddr_in address = {.sin_family = AF_INET,
                                        .sin_port = htons(atoi(words[2 + port])),
                                        .sin_addr = {htonl(INADDR_LOOPBACK)}};
    check(fi_av_insert(sender.peers, &address, 1, &peers[port], 0, NULL));
  }
  for (int sent[most_ports] = {0};; usleep(5000)) {
    for (int port = 0; port < ports; ++port) {
      if (sent[port] < messages && try_send(&sender, peers[port], sent[port]) &&
          ++sent[port] == messages) {
        dprintf(STDOUT_FILENO, "%s\n", words[2 + port]);
      }
    }
    struct fi_cq_err_entry entry = {0};
    if (fi_cq_read(sender.queue, &entry, 1) == -FI_EAVAIL) fi_cq_readerr(sender.queue, &entry, 0);
  }
}

/*
 * Keeps a program's connect() waiting until the gate has answered. A filter hides each SYN from its
 * listener, and a raw socket sees it. The relay then sends it again with a mark, or a reset.
 */
#include <linux/filter.h>
#include <netinet/ip.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include "guest/relay/relay.h"

enum {
    MARK = 1,
    HEADERS_MAX = 120,

    /* Room for a SYN from each stream, each of which costs about a KiB. */
    RECEIVE_BUFFER = 2 * 1024 * 1024,
};

#define LOAD_MARK BPF_STMT(BPF_LD | BPF_W | BPF_ABS, (uint32_t)(SKF_AD_OFF + SKF_AD_MARK))
#define IF_EQUAL(value, then, otherwise) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, then, otherwise)
#define KEEP(size) BPF_STMT(BPF_RET | BPF_K, size)

static int raw;

static bool attach(int fd, struct sock_filter *code, size_t size)
{
    const struct sock_fprog filter = {(unsigned short)(size / sizeof *code), code};

    return setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter) == 0;
}

void syns_start(void)
{
    /* SYNs, and the resets of sequence number 0 by which the kernel refuses one, but on loopback.
     */
    static struct sock_filter code[] = {
        LOAD_MARK,
        IF_EQUAL(MARK, 9, 0),
        BPF_STMT(BPF_LDX | BPF_B | BPF_MSH, 0),
        BPF_STMT(BPF_LD | BPF_B | BPF_IND, offsetof(struct tcphdr, th_flags)),
        IF_EQUAL(TH_SYN, 5, 0),
        IF_EQUAL(TH_RST | TH_ACK, 0, 5),
        BPF_STMT(BPF_LD | BPF_W | BPF_IND, offsetof(struct tcphdr, th_seq)),
        IF_EQUAL(0, 0, 3),
        BPF_STMT(BPF_LD | BPF_B | BPF_ABS, offsetof(struct iphdr, saddr)),
        IF_EQUAL(IN_LOOPBACKNET, 1, 0),
        KEEP(HEADERS_MAX),
        KEEP(0),
    };
    const int yes = 1, mark = MARK, room = RECEIVE_BUFFER;

    raw = socket(AF_INET, SOCK_RAW | SOCK_NONBLOCK, IPPROTO_TCP);
    relay_need(attach(raw, code, sizeof code) &&
                   setsockopt(raw, IPPROTO_IP, IP_HDRINCL, &yes, sizeof yes) == 0 &&
                   setsockopt(raw, SOL_SOCKET, SO_MARK, &mark, sizeof mark) == 0 &&
                   setsockopt(raw, SOL_SOCKET, SO_RCVBUFFORCE, &room, sizeof room) == 0 &&
                   relay_watch(raw, EPOLLIN, SOURCE_SYNS, 0),
               "watch for connections");
}

bool syns_keep_from(int listener)
{
    static struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_B | BPF_ABS, offsetof(struct tcphdr, th_flags)),
        IF_EQUAL(TH_SYN, 0, 2),
        LOAD_MARK,
        IF_EQUAL(MARK, 0, 1),
        KEEP(UINT32_MAX),
        KEEP(0),
    };

    return attach(listener, code, sizeof code);
}

void syns_read(void)
{
    uint8_t packet[HEADERS_MAX] = {0};
    struct iphdr ip;
    struct tcphdr tcp;

    if (recv(raw, packet, sizeof packet, 0) <= 0)
        return;
    memcpy(&ip, packet, sizeof ip);
    const uint8_t *header = packet + (size_t)ip.ihl * 4;
    memcpy(&tcp, header, sizeof tcp);
    if (tcp.th_flags != TH_SYN) {
        routes_report_refusal(&(struct relay_ends){ip.daddr, ip.saddr, tcp.th_dport, tcp.th_sport});
        return;
    }

    struct relay_syn syn = {{ip.saddr, ip.daddr, tcp.th_sport, tcp.th_dport},
                            ntohl(tcp.th_seq),
                            .header_size = (uint8_t)(tcp.th_off * 4)};
    memcpy(syn.header, header, syn.header_size);
    routes_hear_syn(&syn);
}

static uint32_t sum_of(const void *data, size_t size)
{
    const uint8_t *bytes = data;
    uint32_t sum = 0;

    for (size_t i = 0; i < size; i += 2)
        sum += (uint32_t)bytes[i] << 8 | bytes[i + 1];
    return sum;
}

/* The kernel completes IP's header. It leaves out TCP's checksum on loopback, but checks this one.
 */
static void send_header(uint32_t from, uint32_t to, const void *header, size_t size)
{
    struct {
        struct iphdr ip;
        union {
            struct tcphdr fields;
            uint8_t bytes[RELAY_TCP_HEADER_MAX];
        } tcp;
    } packet = {.ip = {.ihl = sizeof packet.ip / 4,
                       .version = IPVERSION,
                       .ttl = IPDEFTTL,
                       .protocol = IPPROTO_TCP,
                       .saddr = from,
                       .daddr = to}};
    struct sockaddr_in target = relay_address(ntohl(to), 0);

    memcpy(packet.tcp.bytes, header, size);
    packet.tcp.fields.th_sum = 0;
    uint32_t sum = sum_of(&from, sizeof from) + sum_of(&to, sizeof to) + IPPROTO_TCP +
                   (uint32_t)size + sum_of(packet.tcp.bytes, size);
    while (sum > UINT16_MAX)
        sum = (sum & UINT16_MAX) + (sum >> 16);
    packet.tcp.fields.th_sum = htons((uint16_t)~sum);
    sendto(raw, &packet, sizeof packet.ip + size, 0, (struct sockaddr *)&target, sizeof target);
}

void syns_admit(const struct relay_syn *syn)
{
    send_header(syn->ends.program_address, syn->ends.relay_address, syn->header, syn->header_size);
}

void syns_refuse(const struct relay_syn *syn)
{
    const struct tcphdr reset = {.th_sport = syn->ends.relay_port,
                                 .th_dport = syn->ends.program_port,
                                 .th_ack = htonl(syn->sequence + 1),
                                 .th_off = sizeof reset / 4,
                                 .th_flags = TH_RST | TH_ACK};

    send_header(syn->ends.relay_address, syn->ends.program_address, &reset, sizeof reset);
}

/* Makes the kernel end a TCP connection whose other host has gone silent. */
#pragma once

typedef struct {
    int idle_s; /* before the first probe */
    int interval_s;
    int count;
} TcpKeepalive;

/* Data that is not acknowledged gets as much time as the probes. Does nothing to a file that is no TCP socket. */
void tcp_keepalive_set(int fd, TcpKeepalive keepalive);

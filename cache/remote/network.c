#include "cache/remote/network.h"

/* A libcurl that comes with jitc was not built for this system, and cannot know where its
 * certificates are. */
static void find_certificates(CURL *curl)
{
    const char *files[] = { secure_getenv("SSL_CERT_FILE"), "/etc/ssl/certs/ca-certificates.crt",
                            "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem",
                            "/etc/ssl/cert.pem" };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (files[i] && access(files[i], R_OK) == 0) {
            curl_easy_setopt(curl, CURLOPT_CAINFO, files[i]);
            /* Beside a folder, libcurl would parse the file again for each connection. */
            curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
            return;
        }
    }
}

CURL *network_open(void)
{
    CURL *curl = curl_easy_init();
    if (!curl)
        return NULL;
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    /* A gateway forgets a quiet connection without a word, and its next request would hang. */
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    find_certificates(curl);
    return curl;
}

bool network_fail(struct link *link, CURLcode code)
{
    link_fail(link, "%s", curl_easy_strerror(code));
    link->is_passing = code == CURLE_SEND_ERROR || code == CURLE_RECV_ERROR ||
                       code == CURLE_GOT_NOTHING || code == CURLE_PARTIAL_FILE ||
                       code == CURLE_SSL_CONNECT_ERROR || code == CURLE_SEND_FAIL_REWIND ||
                       code == CURLE_HTTP2 || code == CURLE_HTTP2_STREAM;
    return false;
}

/* What every use of libcurl has in common. */
#pragma once

#include "cache/remote/backend.h"

#include <curl/curl.h>

DEFINE_CLEANUP(CURL *, curl_easy_cleanup)
DEFINE_CLEANUP(CURLU *, curl_url_cleanup)
DEFINE_CLEANUP(char *, curl_free)

/* A handle that checks a server's certificate and name, or NULL. */
CURL *network_open(void);

/* As link_fail(). A connection that broke is a passing fault; one that was refused is not. */
bool network_fail(struct link *link, CURLcode code);

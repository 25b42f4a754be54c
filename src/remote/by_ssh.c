#include "remote/routes.h"

#include "base/text.h"
#include "pod/host_list.h"
#include "pod/self.h"
#include "remote/tool.h"

#include <pwd.h>
#include <string.h>
#include <sys/utsname.h>

enum { CONNECT_SECONDS = 15 };

/* ssh keeps the first value that it is given, so the user's come between what must hold and what is
 * only a default. Nothing here touches the checking of host keys. */
string_list ssh_settings(struct arena *arena, const struct fleet_options *options) {
    string_list words = {0};
    WORDS_ADD(arena, &words, "-oBatchMode=yes", "-oRemoteCommand=none");
    FOR_EACH (option, options->ssh_options)
        WORDS_ADD(arena, &words, arena_printf(arena, "-o%s", *option));
    int seconds = options->connect_seconds ? options->connect_seconds : CONNECT_SECONDS;
    /* As a master it would take the user's own sessions with it when it ends. */
    WORDS_ADD(arena, &words, arena_printf(arena, "-oConnectTimeout=%d", seconds),
              "-oServerAliveInterval=10", "-oServerAliveCountMax=3", "-oControlMaster=no",
              "-oClearAllForwardings=yes", "-oForwardX11=no", "-oPermitLocalCommand=no");
    return words;
}

static bool is_own_name(const char *host) {
    struct utsname system;
    uname(&system);
    size_t first_label = strcspn(system.nodename, ".");
    return !strcasecmp(host, "localhost") || !strcasecmp(host, system.nodename) ||
           (strlen(host) == first_label && !strncasecmp(host, system.nodename, first_label));
}

/* Another port or user may well lead to a container, or to another's processes. */
static bool means_our_account(const struct host_entry *entry, const struct fleet_options *options) {
    FOR_EACH (option, options->ssh_options)
        if (!strncasecmp(*option, "User=", strlen("User=")) ||
            !strncasecmp(*option, "Port=", strlen("Port=")))
            return false;
    const struct passwd *us = entry->user ? getpwuid(geteuid()) : NULL;
    return (!entry->port || entry->port == 22) &&
           (!entry->user || (us && text_equal(us->pw_name, entry->user)));
}

/* Behind a gateway or tunnels, only the port tells hosts apart. */
static const char *name_for_people(struct arena *arena, const host_list *hosts,
                                   const struct host_entry *entry) {
    if (entry->port)
        FOR_EACH (other, *hosts)
            if (other->port != entry->port && text_equal(other->name, entry->name))
                return arena_printf(arena, strchr(entry->name, ':') ? "[%s]:%d" : "%s:%d",
                                    entry->name, entry->port);
    return entry->name;
}

int routes_by_ssh(struct arena *arena, const struct fleet_options *options, struct routes *routes,
                  const char **ret_problem) {
    host_list hosts = {0};
    int error = host_list_load(arena, options->hosts, &hosts, ret_problem);
    if (error)
        return error;
    routes->prompt = true;
    string_list settings = ssh_settings(arena, options);
    FOR_EACH (entry, hosts) {
        struct route *route = LIST_PUSH(arena, routes->list);
        route->host = (struct fleet_host){.name = name_for_people(arena, &hosts, entry),
                                          .address = entry->name};
        route->may_be_local = means_our_account(entry, options);
        route->host.local = route->may_be_local &&
                            (is_own_name(entry->name) || self_has_address(entry->name, false));
        WORDS_ADD(arena, &route->command, "ssh", "-T");
        if (options->ssh_config)
            WORDS_ADD(arena, &route->command, "-F", options->ssh_config);
        if (options->ssh_key)
            WORDS_ADD(arena, &route->command, "-i", options->ssh_key);
        if (entry->user)
            WORDS_ADD(arena, &route->command, "-l", entry->user);
        if (entry->port)
            WORDS_ADD(arena, &route->command, "-p", arena_printf(arena, "%d", entry->port));
        words_add(arena, &route->command, settings.at, settings.len);
        /* Any login shell reads these two words alike. */
        WORDS_ADD(arena, &route->command, "--", entry->name, "exec sh");
    }
    return 0;
}

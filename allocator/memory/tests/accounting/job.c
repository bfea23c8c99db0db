/* Touches 256 MiB, takes the shape that its argument names, says so, and waits until its input is closed. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void wait_for_input(void) {
    char byte;
    _exit(read(0, &byte, 1) != 0);
}

static void say_ready(void) {
    if (write(1, "ready\n", 6) != 6) _exit(1);
}

static void *outlive(void *main_thread) {
    pthread_join(*(pthread_t *)main_thread, NULL);
    say_ready();
    wait_for_input();
    return NULL;
}

int main(int count, char **arguments) {
    size_t size = (size_t)256 << 20;
    volatile char *memory = malloc(size);
    if (count != 2 || !memory) return 1;
    for (size_t at = 0; at < size; at += 4096) memory[at] = 1;

    if (!strcmp(arguments[1], "forks")) {
        for (int i = 0; i < 20; i++) {
            if (fork() == 0) wait_for_input();
        }
        say_ready();
    } else if (!strcmp(arguments[1], "vfork")) {
        if (vfork() == 0) {
            say_ready();
            wait_for_input();
        }
    } else {
        static pthread_t main_thread, other;
        main_thread = pthread_self();
        pthread_create(&other, NULL, outlive, &main_thread);
        pthread_exit(NULL);
    }
    while (wait(NULL) > 0) {}
    return 0;
}

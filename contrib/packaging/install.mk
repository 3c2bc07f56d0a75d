# `make install`, `make uninstall` and `make deb`.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share

# Below /usr the loader finds the library by itself.
RUNPATH = $(if $(filter /usr,$(PREFIX)),,-Wl,-rpath,$(LIBDIR))
# It names the library's own MPI, which a program must share.
PC_FILE = $(LIBDIR)/pkgconfig/bsbstore.pc
MAN_PAGE = $(DATADIR)/man/man1/bsbfs.1
COMPLETION = $(DATADIR)/bash-completion/completions/bsbfs
# The program looks for it there, whatever DATADIR is.
INSTALLED_VIEWER = $(shell dirname "$(BINDIR)")/share/bsbfs/neuroglancer

.PHONY: install uninstall deb

install: all try-neuroglancer
	install -d "$(DESTDIR)$(BINDIR)" "$(DESTDIR)$(LIBDIR)/pkgconfig"
	install -m 644 $(LIBRARY).$(VERSION) "$(DESTDIR)$(LIBDIR)"
	cp -P $(LIBRARY) $(BUILD)/$(SONAME) "$(DESTDIR)$(LIBDIR)"
	$(LINK_PROGRAM) -o "$(DESTDIR)$(BINDIR)/bsbfs" $(RUNPATH)
	chmod 755 "$(DESTDIR)$(BINDIR)/bsbfs"
	install -D -m 644 engine/include/bsbstore.h "$(DESTDIR)$(INCLUDEDIR)/bsbstore.h"
	install -D -m 644 docs/bsbfs.1 "$(DESTDIR)$(MAN_PAGE)"
	install -D -m 644 contrib/completion/bsbfs.bash "$(DESTDIR)$(COMPLETION)"
	if test -d $(BUILD)/neuroglancer; then rm -rf "$(DESTDIR)$(INSTALLED_VIEWER)" && \
		install -D -m 644 -t "$(DESTDIR)$(INSTALLED_VIEWER)" $(BUILD)/neuroglancer/*; fi
	printf '%s\n' 'includedir=$(INCLUDEDIR)' 'libdir=$(LIBDIR)' '' 'Name: bsbstore' \
		'Description: Storage engine for Brain Scaffold Builder networks' 'Version: $(VERSION)' \
		'Cflags: -I$${includedir} $(subst -isystem ,-I,$(MPI_CFLAGS))' \
		'Libs: -L$${libdir} -lbsbstore $(RUNPATH) $(MPI_LIBS) -lm' > "$(DESTDIR)$(PC_FILE)"
	chmod 644 "$(DESTDIR)$(PC_FILE)"

uninstall:
	rm -rf "$(DESTDIR)$(INSTALLED_VIEWER)"
	rm -f $(foreach file,$(BINDIR)/bsbfs $(INCLUDEDIR)/bsbstore.h $(PC_FILE) $(MAN_PAGE) $(COMPLETION) \
		$(addprefix $(LIBDIR)/,libbsbstore.so $(SONAME) libbsbstore.so.$(VERSION)),"$(DESTDIR)$(file)")

DEB_FOLDER ?= $(BUILD)

deb: all neuroglancer
	rm -rf $(DEB_FOLDER)/debian
	umask 022 && $(MAKE) install DESTDIR=$(abspath $(DEB_FOLDER))/debian/bsbfs PREFIX=/usr \
		LIBDIR=/usr/lib/$(shell dpkg-architecture -qDEB_HOST_MULTIARCH)
	contrib/packaging/make-deb.sh $(DEB_FOLDER) $(VERSION)

# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

%global dkms_dir %{_usrsrc}/%{name}-%{version}
%global places PREFIX=%{_prefix} LIBDIR=%{_libdir} SYSTEMDIR=%{_prefix}/lib
# No package must take this libucp for the system's.
%global __provides_exclude_from ^%{_libdir}/xcomm/
%global about %{expand:
xcomm is a kernel module for tagged messages, streams, active messages, puts,
gets and atomics. A program names an IP address and gets the best path that
works: the same host, RDMA or TCP.}

Name:           xcomm
Version:        0.2.0
Release:        1%{?dist}
Summary:        Messages and remote memory over RDMA
License:        GPL-2.0-only OR BSD-2-Clause
Source:         %{name}-%{version}.tar.gz
BuildRequires:  gcc, make, perl, kernel-devel, python3-docutils
BuildRequires:  pkgconfig(json-c), pkgconfig(libnl-genl-3.0), pkgconfig(smartcols)
BuildRequires:  pkgconfig(libfabric) >= 1.17, pkgconfig(ucx) >= 1.13

%description %{about}

%package dkms
Summary:        The xcomm kernel modules
BuildArch:      noarch
Requires:       dkms, kernel-devel, systemd
Requires(preun): dkms

%description dkms %{about}

This package has DKMS build xcomm and its 9P transport, and opens /dev/xcomm
to the group xcomm.

%package -n libxcomm
Summary:        The xcomm library

%description -n libxcomm %{about}

This package has the library through which programs use the module.

%package -n libxcomm-devel
Summary:        Headers for the xcomm library
Requires:       libxcomm%{?_isa} = %{version}-%{release}

%description -n libxcomm-devel %{about}

This package has the library's headers, man pages and example programs.

%package tools
Summary:        The xcomm command
Requires:       libxcomm%{?_isa} = %{version}-%{release}
Recommends:     %{name}-dkms

%description tools %{about}

This package has the manual and the xcomm command, which runs MPI jobs, moves
files, measures speed and looks inside the module.

%package libfabric
Summary:        The xcomm provider for libfabric
Requires:       libxcomm%{?_isa} = %{version}-%{release}
Recommends:     %{name}-dkms

%description libfabric %{about}

This package has the provider through which libfabric, and so MPI, uses xcomm.

%package ucx
Summary:        The xcomm replacement for libucp
Requires:       libxcomm%{?_isa} = %{version}-%{release}
Recommends:     %{name}-dkms, %{name}-tools

%description ucx %{about}

This package has the library through which programs built for UCX use xcomm.
It is in a private directory, and "xcomm run --ucx" selects it.

%prep
%setup -q

%build
%set_build_flags
%make_build programs man

%install
make install-programs install-man install-system DESTDIR=%{buildroot} %{places}
mkdir -p %{buildroot}%{dkms_dir}
cp -r --parents dkms.conf Kbuild VERSION kernel uapi tools/dkms-keep tools/make/modules.mk \
        %{buildroot}%{dkms_dir}

%post dkms
systemd-sysusers xcomm.conf
systemd-tmpfiles --create xcomm.conf || :

# After the old package's removal, which in an upgrade may name the same version.
%posttrans dkms
dkms add %{name}/%{version} || :
for kernel in /lib/modules/*/build; do
        kernel=${kernel%/build}
        dkms install %{name}/%{version} -k "${kernel##*/}" || :
done

%preun dkms
dkms remove %{name}/%{version} --all || :

%files dkms
%license COPYING
%{dkms_dir}
%{_prefix}/lib/sysusers.d/xcomm.conf
%{_prefix}/lib/tmpfiles.d/xcomm.conf
%{_prefix}/lib/udev/rules.d/60-xcomm.rules

%files -n libxcomm
%license COPYING
%{_libdir}/libxcomm.so.*

%files -n libxcomm-devel
%doc Documentation/examples
%{_includedir}/xcomm
%{_libdir}/libxcomm.so
%{_libdir}/pkgconfig/xcomm.pc
%{_mandir}/man3/*
%{_mandir}/man7/*

%files tools
%doc README.md CHANGELOG.md Documentation/*.rst
%{_bindir}/xcomm
%{_datadir}/bash-completion/completions/xcomm
%{_mandir}/man1/*

%files libfabric
%{_libdir}/libfabric/libxcomm-fi.so

%files ucx
%{_libdir}/xcomm
